"""Packages that only some users need."""

import importlib.metadata
import importlib.util

from packaging.version import Version

from trainer.errors import RunInputError

# As in pyproject.toml. An older Ray may start without authentication.
_OLDEST = {"redis": "8", "ray": "2.61", "onnx": "1.24", "onnxruntime": "1.32", "ai_edge_litert": "2.5"}


def require_extra(package: str) -> None:
    oldest = _OLDEST[package]
    if not importlib.util.find_spec(package) or Version(importlib.metadata.version(package)) < Version(oldest):
        raise RunInputError(f"this needs {package} {oldest} or later; run: pip install '{package}>={oldest}'")
