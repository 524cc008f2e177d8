"""A task in which one action is right for long."""

from typing import Any

import gymnasium as gym
from gymnasium import spaces


class Corridor(gym.Env[Any, Any]):
    """Action 1 goes on and action 0 waits. The end pays 1."""

    action_space = spaces.Discrete(2)

    def __init__(self, length: int = 40) -> None:
        self._length, self.observation_space = length, spaces.Discrete(length + 1)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._place = self._steps = 0
        return 0, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self._place, self._steps = self._place + action, self._steps + 1
        out = self._place == self._length
        return self._place, float(out), out, self._steps == 3 * self._length, {}
