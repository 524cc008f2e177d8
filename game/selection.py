"""The part of an observation space that an agent sees: the keys that the user picks, and no text."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces

from game.errors import UnusableGameError
from game.observations import describe_path

Path = tuple[str | int, ...]

_TEXT_CURE = "a wrapper must turn its text into numbers"


def seen_space(space: spaces.Space, keys: Sequence[str] = ()) -> spaces.Space:
    """A key with slashes, as in `sensors/left`, leads into a nested Dict."""
    space = _picked(space, keys)
    if _is_text(space):
        raise UnusableGameError(f"the observation is a {type(space).__name__} space; {_TEXT_CURE}")
    return _without_text(space)


def text_notes(space: spaces.Space, keys: Sequence[str] = ()) -> list[str]:
    return [f"{describe_path(path)} is text, and is left out" for path in _text_paths(_picked(space, keys), ())]


def _picked(space: spaces.Space, keys: Sequence[str]) -> spaces.Space:
    if not keys:
        return space
    if not isinstance(space, spaces.Dict):
        raise UnusableGameError(f"observation_keys picks parts of a Dict, but {keys[0]!r} is asked of {space}")
    names = {str(name): name for name in space.spaces}
    below: dict[Any, list[str]] = {}
    for key in keys:
        first, _, rest = (key, "", "") if key in names else key.partition("/")
        if first not in names:
            raise UnusableGameError(f"observation_keys has {first!r}, but the observation has {', '.join(names)}")
        if _is_text(space[names[first]]):
            raise UnusableGameError(f"observation_keys has {first!r}, which is text; {_TEXT_CURE}")
        below.setdefault(names[first], []).append(rest)
    return spaces.Dict([(name, _picked(space[name], rest if all(rest) else ())) for name, rest in below.items()])


def _is_text(space: spaces.Space) -> bool:
    return space.dtype is not None and space.dtype.kind in "US"


def _without_text(space: spaces.Space) -> spaces.Space:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _without_text(member)) for key, member in space.items() if not _is_text(member)])
    if isinstance(space, spaces.Tuple):  # an empty member keeps the others in their places
        return spaces.Tuple([spaces.Tuple(()) if _is_text(member) else _without_text(member) for member in space])
    return space


def _text_paths(space: spaces.Space, path: Path) -> list[Path]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        members = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        return [found for key, member in members for found in _text_paths(member, (*path, key))]
    return [path] if _is_text(space) else []
