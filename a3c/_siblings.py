"""`game` and `trainer` are common names, and a user's file of either name hides our package."""

import importlib.util
import sys
from pathlib import Path


def check_siblings() -> None:
    ours = Path(__file__).resolve().parent.parent
    for name in ("game", "trainer"):
        if name in sys.modules:
            origin = getattr(sys.modules[name], "__file__", None)
        else:
            spec = importlib.util.find_spec(name)
            origin = spec.origin if spec else None
        if origin and Path(origin).resolve() != ours / name / "__init__.py":
            found = Path(origin).parent if Path(origin).stem == "__init__" else Path(origin)
            raise ImportError(f"{found} hides a3c's own package {name!r}; rename it, to my_{found.name} for one")
