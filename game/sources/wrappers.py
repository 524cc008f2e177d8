"""Wrappers that a user names: `module:Name`, `file.py:Name` or a callable, each with any arguments."""

import json
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from game.errors import UnusableGameError
from game.sources.factory import EnvFactory, require_gymnasium
from game.sources.file_modules import MODULE_PREFIX
from game.sources.files import anchored, from_file, from_module, is_file


class Wrapper(NamedTuple):
    code: str | Callable[..., Any]
    options: dict[str, Any]

    @property
    def name(self) -> str:
        """What names it again, or <a function's name> where nothing will."""
        if isinstance(self.code, str):
            return self.code
        code = getattr(self.code, "func", self.code)
        module, name = getattr(code, "__module__", ""), getattr(code, "__qualname__", type(code).__name__)
        importable = name.isidentifier() and module != "__main__" and not module.startswith(MODULE_PREFIX)
        return f"{module}:{name}" if importable else f"<{name.rpartition('.')[2].strip('<>')}>"

    def load(self) -> Callable[..., Any]:
        if not isinstance(self.code, str):
            return self.code
        if self.code.startswith("<"):
            raise UnusableGameError(
                f"the wrapper {self.code} stands for a Python function; pass it again, or as my_file.py:Name"
            )
        return from_file(self.code) if is_file(self.code) else from_module(self.code)


def read_wrappers(given: Any) -> list[Wrapper]:
    """Each is a name or a callable, alone, in a pair with its arguments, or as the one key of a mapping to them."""
    found = []
    for entry in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if isinstance(entry, Mapping) and len(entry) == 1:
            (entry,) = entry.items()
        code, options = entry if isinstance(entry, list | tuple) and len(entry) == 2 else (entry, None)
        named = isinstance(code, str) and (code.startswith("<") or code.rpartition(":")[2].isidentifier())
        if not (named or callable(code)) or not isinstance(options, Mapping | None):
            raise UnusableGameError(
                f"a wrapper is module:Name or my_file.py:Name, got {entry!r:.80}; its arguments follow it as "
                "KEY=VALUE, or in YAML as `- module:Name: {KEY: VALUE}`"
            )
        bound = code.keywords if isinstance(code, partial) and not code.args else {}
        if bound and all(isinstance(value, str | int | float) for value in bound.values()):
            code, options = cast("partial[Any]", code).func, bound | dict(options or {})
        found.append(Wrapper(code, dict(options or {})))
    return found


def as_setting(wrappers: Sequence[Wrapper]) -> list[Any]:
    return [{one.name: one.options} if one.options else one.name for one in wrappers]


def as_flag(wrappers: Sequence[Wrapper]) -> str:
    words = ["--wrappers"]
    for one in wrappers:
        words.append(f"my_file.py:{one.name.strip('<>')}" if one.name.startswith("<") else one.name)
        words += [f"{key}={json.dumps(value)}" for key, value in one.options.items()]
    return shlex.join(words)


def identities(wrappers: Sequence[Wrapper]) -> list[Any]:
    """The same for one class, whether it was passed itself, or named through any module or path."""
    return [[one.name.rpartition(":")[2].strip("<>"), json.loads(json.dumps(one.options))] for one in wrappers]


def with_wrappers(factory: EnvFactory, wrappers: Sequence[Wrapper]) -> EnvFactory:
    """Imports or runs what they name, so they must come from the user. The first is the innermost."""
    wrappers = [one._replace(code=anchored(one.code)) for one in wrappers]
    for one in wrappers:
        one.load()
    return partial(_wrapped, factory, wrappers) if wrappers else factory


def _wrapped(factory: EnvFactory, wrappers: Sequence[Wrapper], render: bool) -> Any:
    env = inner = factory(render)
    try:
        for one in wrappers:
            try:
                env = one.load()(env, **one.options)
            except (TypeError, ValueError, LookupError, AssertionError, AttributeError, ImportError) as error:
                raise UnusableGameError(
                    f"the wrapper {one.name} failed with the arguments {one.options}: {error!r}"
                ) from error
            require_gymnasium(env, f"the wrapper {one.name} must return a gymnasium.Env")
    except UnusableGameError:
        inner.close()
        raise
    return env
