"""Tests a GPU with each type of kernel that training launches, and explains a failure."""

import importlib.metadata
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from packaging.version import Version

from trainer.compute.lazy import tf

INSTALL_COMMAND = "pip install 'tensorflow[and-cuda]' 'nvidia-cudnn-cu12<9.11'"  # the gpu extra

_MIN_CAPABILITY, _MAX_CAPABILITY = (6, 0), (9, 0)  # TensorFlow 2.22 has prebuilt kernels for this range
_CUDNN_VERSION, _CUDNN_MIN_CAPABILITY = Version("9.11"), (7, 5)  # cuDNN needs that capability from this version on


def find_gpu_fault(device: str) -> str | None:
    """Returns why training would fail on `device`, or None. TensorFlow also lists GPUs that it cannot use."""
    images, kernel = np.ones((2, 8, 8, 4), np.float32), np.ones((3, 3, 4, 8), np.float32)

    check_installation = f"check the NVIDIA driver and the GPU's free memory, or run: {INSTALL_COMMAND}"
    probes: list[tuple[str, Callable[[], Any], str]] = [
        ("a kernel that XLA compiled for it", lambda: _run_compiled(lambda x: x * x, images), check_installation),
        (
            "TensorFlow's prebuilt kernels",
            lambda: tf.cast(tf.add(images, images), tf.int64),
            "it is too new for their binaries, and the NVIDIA driver cannot compile them; a newer driver may help",
        ),
        ("cuDNN and cuBLAS", lambda: _run_compiled(_compute_layers, images, kernel), check_installation),
    ]
    for kernel_type, run_probe, usual_cause in probes:
        try:
            with tf.device(device):
                run_probe().numpy()
        except tf.errors.OpError as error:
            message = " ".join(re.sub(r"\{\{.*?\}\}|\[Op:.*", "", error.message).split())[-200:]
            return f"the GPU cannot run {kernel_type} ({message}); {_check_capability(device) or usual_cause}"
    return None


def get_capability(device: str) -> tuple[int, int] | None:
    """The GPU's CUDA compute capability. None for a GPU of another vendor."""
    gpus, index = tf.config.get_visible_devices("GPU"), tf.DeviceSpec.from_string(device).device_index
    details = tf.config.experimental.get_device_details(gpus[min(index, len(gpus) - 1)])  # a GPU may be partitioned
    return details.get("compute_capability")


def _compute_layers(images: Any, kernel: Any) -> Any:
    features = tf.reshape(tf.nn.conv2d(images, kernel, 1, "VALID"), (-1, kernel.shape[-1]))
    return tf.matmul(features, features, transpose_a=True)


def _run_compiled(function: Callable[..., Any], *arrays: np.ndarray) -> Any:
    tensors = [tf.constant(array) for array in arrays]
    # Traced explicitly: TensorFlow would warn of retracing in a program that creates several trainers.
    return tf.function(function, jit_compile=True, autograph=False).get_concrete_function(*tensors)(*tensors)


def _check_capability(device: str) -> str | None:
    """Returns which library does not support the GPU's generation, if one does not."""
    if capability := get_capability(device):
        subject = f"its compute capability {capability[0]}.{capability[1]} is"
        if capability > _MAX_CAPABILITY:
            return f"{subject} too new for TensorFlow {tf.__version__}'s binaries; a newer NVIDIA driver may help"
        if capability < _MIN_CAPABILITY:
            return f"{subject} too old for TensorFlow {tf.__version__}"
        for cudnn in importlib.metadata.distributions(name="nvidia-cudnn-cu12"):
            if capability < _CUDNN_MIN_CAPABILITY and Version(cudnn.version) >= _CUDNN_VERSION:
                return f"{subject} too old for cuDNN {cudnn.version}; run: {INSTALL_COMMAND}"
    return None
