"""Moves named variables to and from arrays."""

import numpy as np

from trainer.compute.lazy import tf


def read_variables(variables: dict[str, tf.Variable]) -> dict[str, np.ndarray]:
    arrays = {}
    for name, variable in variables.items():
        with tf.device(variable.device):  # an op outside a device scope runs on the GPU, even for a CPU variable
            arrays[name] = np.asarray(variable.numpy())
    return arrays


def find_shape_mismatch(variables: dict[str, tf.Variable], arrays: dict[str, np.ndarray]) -> str | None:
    """Why the arrays cannot be written to the variables, if they cannot."""
    for name in sorted(variables.keys() | arrays.keys()):
        saved = arrays[name].shape if name in arrays else "absent"
        now = tuple(variables[name].shape) if name in variables else "absent"
        if saved != now:
            return f"{name} was {saved}, now {now}"
    return None


def write_variables(variables: dict[str, tf.Variable], arrays: dict[str, np.ndarray]) -> None:
    for name, variable in variables.items():
        with tf.device(variable.device):
            variable.assign(arrays[name])
