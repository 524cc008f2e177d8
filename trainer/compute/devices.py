"""What a device is and what it supports, from TensorFlow's name for it."""

from trainer.compute.gpu_probe import get_capability
from trainer.compute.lazy import tf

CPU = "/device:CPU:0"


def is_gpu(device: str) -> bool:
    return tf.DeviceSpec.from_string(device).device_type == "GPU"


def is_host(device: str) -> bool:
    """Whether it reads NumPy's memory. A second logical CPU counts as apart, and so stands in for a GPU in tests."""
    return device.upper().endswith("CPU:0")


def has_fast_bfloat16(device: str) -> bool:
    """True on GPUs from Ampere on."""
    return is_gpu(device) and (get_capability(device) or (0, 0)) >= (8, 0)
