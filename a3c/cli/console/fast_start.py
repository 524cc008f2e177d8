"""Starts TensorFlow sooner, in ways that only the owner of the process may choose."""

import contextlib
import gc
import importlib
import sys
from collections.abc import Iterator

from trainer.compute.device_selection import choose_device, hide_gpus, prefer_onednn
from trainer.system.output import quiet_start

_KERAS = "keras.src.optimizers"  # TensorFlow imports this if it can, and with it Keras and Matplotlib


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """Start-up makes many objects that all stay, and the garbage collector would walk them again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def start_tensorflow(device: str) -> str:
    """Quietly. Returns TensorFlow's name for the device."""
    prefer_onednn()
    with quiet_start():
        _import_tensorflow()
        if device.startswith("cpu"):
            hide_gpus()
        return choose_device(device)


def _import_tensorflow() -> None:
    """Leaves Keras until someone asks for it."""
    if _KERAS in sys.modules:
        return
    sys.modules[_KERAS] = None  # type: ignore[assignment]  # importing it now fails at once
    try:
        importlib.import_module("tensorflow")
    finally:
        del sys.modules[_KERAS]
