"""What a network sees of an environment, and what it may answer."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from game.actions import action_codec
from game.errors import BadStepError, UnusableGameError
from game.observations import MASK, Observation, ObservationCodec, Part
from game.selection import seen_space


def mask_in(holder: Any) -> Any:
    """That of an info or an observation, if it has one."""
    return holder.get("action_mask") if isinstance(holder, Mapping) else None


def given_mask(observation: Any, info: Any) -> Any:
    return mask_in(observation) if (mask := mask_in(info)) is None else mask


class Interface:
    """Translates between an environment's spaces and a network's arrays, alike in training and in play.

    `keys` picks parts of a Dict, and `frames` observations are stacked.
    `pads_with_zeros` is for a game that stacks its own, from black ones.
    """

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        *,
        frames: int = 1,
        keys: Sequence[str] = (),
        action_mask: bool = False,
        pads_with_zeros: bool = False,
    ) -> None:
        self.pads_with_zeros = pads_with_zeros
        self.observation_space, self.action_space = seen_space(observation_space, keys), action_space
        self.observations = ObservationCodec(self.observation_space, frames)
        self.actions = action_codec(action_space)
        self.parts = dict(self.observations.parts)
        self.open_mask: np.ndarray | None = None  # allows every action; for an observation that no action follows
        if action_mask:
            if not (discrete := self.actions.discrete):
                raise UnusableGameError(f"action_mask needs discrete actions, but they are {action_space}")
            self.parts[MASK] = Part("mask", (len(discrete.sizes), max(discrete.sizes)), "bool")
            self.open_mask = np.ones(sum(discrete.sizes))

    @property
    def has_images(self) -> bool:
        return any(part.kind == "image" for part in self.parts.values())

    def last_mask(self, mask: Any) -> Any:
        """For an episode's last observation, whose own mask may be missing or empty. Q values bootstrap under it."""
        if self.open_mask is not None and self.actions.discrete:
            with contextlib.suppress(BadStepError, ValueError):
                self.actions.discrete.encode_mask(mask)
                return mask
        return self.open_mask

    def encode(self, observation: Any, previous: Observation | None = None, mask: Any = None) -> Observation:
        """`previous` is this episode's last result. If masks were asked for, the observation may hold `mask`."""
        encoded = self.observations.encode(observation, previous)
        if MASK in self.parts and self.actions.discrete:
            encoded[MASK] = self.actions.discrete.encode_mask(mask_in(observation) if mask is None else mask)
        return encoded
