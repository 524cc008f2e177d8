"""The seam between a game and whoever plays it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from game.interface import Interface
from game.observations import Observation


@dataclass
class Step:
    """One step of B environments. One that ended has already begun its next episode."""

    observation: Observation  # [B, ...]
    rewards: np.ndarray  # [B], raw
    terminated: np.ndarray  # [B]
    truncated: np.ndarray  # [B], never true beside `terminated`
    lost_life: np.ndarray | None = None  # [B], in games that have lives
    final_observation: Observation | None = None  # [B, ...] if any was truncated; only those rows count
    final_info: dict[int, dict[str, float]] = field(default_factory=dict)  # by environment
    idle: np.ndarray | None = None  # [B]: it ignored its action, and only began an episode; `terminated` is true too
    unscored: Collection[int] = ()  # environments whose episode has ended, but is no measure of the run


class BatchedEnv(Protocol):
    """B environments that step together."""

    def wait_until_ready(self) -> None:
        """Called by the thread that will step. Returns once the environments exist."""

    def observe(self) -> Observation:
        """The first observation. Called once, by the thread that will step."""

    def step(self, samples: np.ndarray) -> Step:
        """samples: [B, D], from the policy."""

    def close(self) -> None: ...


class Game(Protocol):
    """A recipe for environments of one kind."""

    interface: Interface
    protocol: str  # the rules of play in a few words, where the name does not tell them

    def open(self, count: int, seed: int, limit: int | None = None) -> BatchedEnv:
        """Episodes are truncated after `limit` steps, unless the game has such a limit of its own."""

    def idle(self, seconds: float) -> None:
        """How the thread that called `train` waits, as a game may have work for it."""

    def make_env(self, render: bool) -> gym.Env[Any, Any]:
        """One ordinary environment, whose observations `interface` encodes as in training."""
