"""Gives each Python file a module name that every process can import.

The file's stem will not do: `game.py` would replace this package. A `spawn` or `forkserver` child imports a class by
its module's name, so the name holds the file's path, as a submodule of this module. Importing it installs the finder.
"""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from urllib.parse import quote, unquote

__path__: list[str] = []  # makes this module a package, so that Python asks the finders for its submodules

MODULE_PREFIX = f"{__name__}."


def get_module_name(path: Path) -> str:
    """`path` is absolute. Its dots are escaped, because they would separate packages."""
    return MODULE_PREFIX + quote(str(path), errors="surrogateescape").replace(".", "%2E")


class _FileModuleFinder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if not name.startswith(MODULE_PREFIX):
            return None
        path = Path(unquote(name.removeprefix(MODULE_PREFIX), errors="surrogateescape"))
        return importlib.util.spec_from_file_location(name, path) if path.is_absolute() else None


sys.meta_path.append(_FileModuleFinder())
