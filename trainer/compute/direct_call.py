"""Hands a traced graph straight to TensorFlow's runtime. This is the only file that uses its private interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context, core
from tensorflow.python.framework.ops import EagerTensor

_retired_contexts: list[Any] = []  # their tensors and compiled calls may still be in use


def restart_runtime() -> None:
    """Lets TensorFlow choose its devices again.

    Existing calls keep working, and existing variables can be read. A call that XLA compiles later needs copies.
    """
    _retired_contexts.append(context.context())
    context._reset_context()


class DirectCall:
    """As `PublicCall`, in a fraction of its time, which is spent holding the GIL."""

    def __init__(self, concrete: Any, device: str, executor: str) -> None:
        self._context = context.context()  # in which `concrete` is registered
        with tf.device("/device:CPU:0"):
            self._host = context.context().device_name
        with tf.device(device), tf.experimental.function_executor_type(executor):
            self._device = context.context().device_name
            options = context.context().function_call_options.as_attrs()
        if executor:
            options["config_proto"] = _without_memory_rewrites(options["config_proto"])
        self._attributes = tuple(item for pair in options.items() for item in pair)
        self._name, self._count = concrete.name.decode(), len(concrete.outputs)

    def __call__(self, values: Sequence[Any], dtypes: Sequence[Any], captured: list[tf.Tensor]) -> list[tf.Tensor]:
        # Made on the host, so that the copy to a GPU happens inside the call, where the GIL is free.
        # Always from an array: TensorFlow keeps for ever each Python number that it converts, such as a learning rate.
        inputs = [
            value if type(value) is EagerTensor else EagerTensor(np.asarray(value, dtype), self._host)
            for value, dtype in zip(values, dtypes, strict=True)
        ]
        try:
            return pywrap_tfe.TFE_Py_Execute(
                self._context._handle, self._device, self._name, inputs + captured, self._attributes, self._count
            )
        except core._NotOkStatusException as error:
            raise core._status_to_exception(error) from None


def _without_memory_rewrites(serialized: bytes) -> bytes:
    """In a graph that nears the free memory, TensorFlow turns sums into ops that the single-threaded executor lacks."""
    config = tf.compat.v1.ConfigProto.FromString(serialized)
    rewrites = config.graph_options.rewrite_options
    rewrites.memory_optimization = rewrites.NO_MEM_OPT
    return config.SerializeToString()
