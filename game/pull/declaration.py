"""What a game says of itself when it opens a session."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from game.actions import action_codec
from game.errors import UnusableGameError
from game.interface import Interface
from game.observations import MIN_IMAGE_SIDE

MAX_IMAGE_SIDE = 256
MAX_VECTOR = 4096
MAX_ACTIONS = 1024

_FIELDS = ("game", "shape", "actions")


@dataclass(frozen=True)
class Declaration:
    game: str
    observation_space: spaces.Box
    action_space: spaces.Space

    def check_against(self, interface: Interface) -> None:
        seen, played = interface.observation_space, interface.action_space
        if not isinstance(seen, spaces.Box) or seen.shape != self.observation_space.shape:
            expected = list(seen.shape) if isinstance(seen, spaces.Box) else seen
            raise UnusableGameError(
                f"the agent sees {expected}, but this game declares the shape {list(self.observation_space.shape)}"
            )
        declared = self.action_space
        if isinstance(played, spaces.Box) and isinstance(declared, spaces.Box) and played.shape == declared.shape:
            same = np.allclose([played.low, played.high], [declared.low, declared.high])  # whatever the precision
        else:
            same = played == declared
        if not same:
            raise UnusableGameError(f"the agent's actions are {played}, but this game declares {declared}")


def read_declaration(message: dict[str, Any]) -> Declaration:
    for name in message:
        if name not in _FIELDS:
            raise UnusableGameError(f"a session opens with {', '.join(_FIELDS)}; got {name!r:.40}")
    game = message.get("game", "game")
    if not isinstance(game, str) or not re.fullmatch(r"\w[\w .'-]{0,31}", game):
        raise UnusableGameError(f"game must be a name of up to 32 letters, digits, spaces and .'-_, got {game!r:.40}")
    declared = Declaration(game, _observations(message.get("shape")), _actions(message.get("actions")))
    action_codec(declared.action_space)  # refuses too many outputs
    return declared


def _counts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(count) is int and count > 0 for count in value)


def _observations(shape: Any) -> spaces.Box:
    shape = [shape] if type(shape) is int else shape
    if not _counts(shape) or len(shape) > 3:
        raise UnusableGameError(f"shape must be [size], [height, width] or [height, width, 3], got {shape!r:.40}")
    if len(shape) == 1:
        if shape[0] > MAX_VECTOR:
            raise UnusableGameError(f"a vector may have up to {MAX_VECTOR:,} numbers, got {shape[0]}")
        return spaces.Box(-np.inf, np.inf, shape, np.float32)
    if not all(MIN_IMAGE_SIDE <= side <= MAX_IMAGE_SIDE for side in shape[:2]) or shape[2:] not in ([], [1], [3]):
        raise UnusableGameError(
            f"an image's sides must be from {MIN_IMAGE_SIDE} to {MAX_IMAGE_SIDE}, with 1 or 3 channels after them, "
            f"got {shape!r:.40}"
        )
    return spaces.Box(0, 255, shape, np.uint8)


def _actions(actions: Any) -> spaces.Space:
    if _counts([actions]) and actions <= MAX_ACTIONS:
        return spaces.Discrete(actions)
    if _counts(actions) and sum(actions) <= MAX_ACTIONS:
        return spaces.MultiDiscrete(actions)
    if isinstance(actions, dict) and actions.keys() == {"low", "high"}:
        low, high = actions["low"], actions["high"]
        if _bounds(low) and _bounds(high) and len(low) == len(high) and np.less(low, high).all():
            return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))
    raise UnusableGameError(
        'actions must be a count, a list of counts, or {"low": [...], "high": [...]} with each low below its high, '
        f"and {MAX_ACTIONS:,} at most in all; got {actions!r:.60}"
    )


def _bounds(value: Any) -> bool:
    sized = isinstance(value, list) and 0 < len(value) <= MAX_ACTIONS
    return sized and all(type(bound) in (int, float) and abs(bound) < 1e9 for bound in value)
