"""Prepares TensorFlow for many small calls from many threads, and picks the device."""

import contextlib
import logging
import os
import platform
import shutil
import sys
from collections.abc import Iterator

from trainer.compute.devices import CPU, is_gpu
from trainer.compute.gpu_probe import INSTALL_COMMAND, find_gpu_fault
from trainer.compute.lazy import tf
from trainer.errors import RunInputError
from trainer.system.cores import usable_cores
from trainer.system.output import quiet_start

log = logging.getLogger("a3c")

_gpus_deferred = False  # whether `choose_agent_device` has hidden GPUs


def choose_device(requested: str) -> str:
    """`auto`, `cpu`, `gpu`, `cpu:N` or `gpu:N` to TensorFlow's name for it. `auto` logs why it skips a GPU."""
    device, reason = find_device(requested)
    if reason and requested == "auto" and not is_gpu(device) and _has_nvidia_driver():
        log.warning("training on the CPU, as %s", reason)
    return device


def choose_agent_device() -> str:
    """Returns the CPU. Unless the host program has imported TensorFlow, it hides the GPUs until a trainer is created.

    TensorFlow creates a CUDA context, and so takes memory, on each GPU that is visible when it starts.
    """
    global _gpus_deferred
    with _quiet_import() as is_first_import:
        if is_first_import:
            _gpus_deferred = bool(tf.config.list_physical_devices("GPU"))
            hide_gpus()
        _start_runtime()
    return CPU


def find_device(requested: str) -> tuple[str, str]:
    """Returns the device, and the reason for it unless it was requested by name."""
    global _gpus_deferred
    if _gpus_deferred:
        from trainer.compute.direct_call import restart_runtime  # it imports TensorFlow

        restart_runtime()
        _gpus_deferred = False
    with _quiet_import():
        _start_runtime()
    device_type, _, number = requested.upper().partition(":")
    devices = [device.name for device in tf.config.list_logical_devices("CPU" if device_type == "CPU" else "GPU")]
    index = int(number or 0)
    if devices and index >= len(devices):
        raise RunInputError(f"device is {requested}, but TensorFlow sees {len(devices)} {device_type}, counted from 0")
    if device_type == "CPU":
        return devices[index], ""
    with _default_xla_flags():
        fault = find_gpu_fault(devices[index]) if devices else _explain_missing_gpu()
    if fault is None:
        return devices[index], "it runs the test kernels" * (device_type == "AUTO")
    if device_type == "GPU":
        raise RunInputError(f"device is {requested}, but {fault}; or use device cpu")
    return CPU, fault


def prefer_onednn() -> None:
    """Call before TensorFlow is imported. It uses these faster convolutions unasked only on chips with AVX-512."""
    if platform.machine() in ("x86_64", "AMD64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


def hide_gpus() -> None:
    """For a process that only uses the CPU. Starting TensorFlow would otherwise take memory on each GPU."""
    with contextlib.suppress(RuntimeError):  # it has started already
        tf.config.set_visible_devices([], "GPU")


def _has_nvidia_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def _explain_missing_gpu() -> str:
    if _has_nvidia_driver() and sys.platform == "win32":
        return "TensorFlow sees no GPU on Windows itself; use WSL2"
    condition = "" if _has_nvidia_driver() else "for an NVIDIA GPU, "
    return f"TensorFlow sees no GPU; {condition}install GPU support with: {INSTALL_COMMAND}"


@contextlib.contextmanager
def _quiet_import() -> Iterator[bool]:
    """Yields whether TensorFlow is still to be imported."""
    prefer_onednn()
    is_first_import = "tensorflow" not in sys.modules
    with quiet_start() if is_first_import else contextlib.nullcontext():
        yield is_first_import


def _start_runtime() -> None:
    # Each of these fails once TensorFlow has started. The host program's configuration then stays.
    threading = tf.config.threading
    with contextlib.suppress(RuntimeError):
        # The actor threads already fill the cores; splitting each small op over them again only costs.
        threading.set_intra_op_parallelism_threads(threading.get_intra_op_parallelism_threads() or 1)
    with contextlib.suppress(RuntimeError):
        threading.set_inter_op_parallelism_threads(threading.get_inter_op_parallelism_threads() or usable_cores() + 1)
    for gpu in tf.config.list_physical_devices("GPU"):
        with contextlib.suppress(RuntimeError, ValueError):
            tf.config.experimental.set_memory_growth(gpu, True)  # leaves room for `display` beside `train`
    tf.config.list_logical_devices("CPU")  # starts it


@contextlib.contextmanager
def _default_xla_flags() -> Iterator[None]:
    """Makes XLA multiply matrices with cuBLAS: autotuning Triton's kernels takes most of the compilation time.

    XLA reads XLA_FLAGS once, at its first compilation. A later flag wins, so the user's own do. The variable is
    restored, because child processes and JAX read it too.
    """
    user_flags = os.environ.get("XLA_FLAGS", "")
    if not user_flags or user_flags.lstrip().startswith("--"):  # anything else is the name of a file of flags
        os.environ["XLA_FLAGS"] = f"--xla_gpu_enable_triton_gemm=false {user_flags}"
    try:
        yield
    finally:
        os.environ["XLA_FLAGS"] = user_flags
        if not user_flags:
            del os.environ["XLA_FLAGS"]
