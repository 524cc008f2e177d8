"""TensorFlow, imported when it is first used: that takes seconds, and `--help` or a mistyped setting must not wait."""

import importlib
from typing import Any


class _TensorFlow:
    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("tensorflow"), name)


tf: Any = _TensorFlow()
