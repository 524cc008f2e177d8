"""Loads `file.py:Name` or `module:Name`, which is how users name code of their own."""

import difflib
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from game.errors import UnusableGameError
from game.sources.file_modules import get_module_name


def is_file(name: str) -> bool:
    return name.endswith(".py") or name.rpartition(":")[0].endswith(".py")


def anchored(code: Any) -> Any:
    """A file's name from the root, since a game may change the working directory. Anything else stays as it is."""
    return str(Path(code).expanduser().absolute()) if isinstance(code, str) and is_file(code) else code


def from_file(target: str) -> Callable[..., Any]:
    """Runs the file, unless this process has done so, and returns the class or function."""
    origin, _, name = target.rpartition(":")
    if target.endswith(".py") or not name:
        raise UnusableGameError(f"name the class or function too, as in {target.rstrip(':')}:Name")
    path = Path(origin).expanduser().resolve()
    if not path.is_file():
        raise UnusableGameError(f"there is no file {path}")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # it may import its neighbours
    try:
        module = importlib.import_module(get_module_name(path))
    except (ImportError, AttributeError) as error:
        if hidden := _hidden_neighbour(path):
            raise UnusableGameError(
                f"{path.name} failed ({error}); {hidden} has the name of one of a3c's packages, so rename it"
            ) from error
        raise
    return _member(module, path.name, name)


def from_module(target: str) -> Callable[..., Any]:
    origin, _, name = target.rpartition(":")
    if not origin:
        raise UnusableGameError(f"name the module too, as in gymnasium.wrappers:{name.rpartition('.')[2]}")
    return _member(import_named(origin, name), origin, name)


def import_named(module: str, name: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except (ModuleNotFoundError, TypeError) as error:
        raise UnusableGameError(f"cannot import {module!r} ({error}); for a file, write {module}.py:{name}") from error


def _member(module: ModuleType, origin: str, name: str) -> Callable[..., Any]:
    if not callable(found := getattr(module, name, None)):
        nearest = difflib.get_close_matches(name, [key for key, x in vars(module).items() if callable(x)], n=1)
        hint = f"; did you mean {nearest[0]}?" if nearest else ""
        raise UnusableGameError(f"{origin} has no class or function {name!r}{hint}")
    return found


def _hidden_neighbour(path: Path) -> Path | None:
    neighbours = (path.with_name(name) for name in ("game.py", "game", "trainer.py", "trainer"))
    ours = Path(__file__).resolve().parents[2]
    return next((n for n in neighbours if n.exists() and n != path and n.parent != ours), None)
