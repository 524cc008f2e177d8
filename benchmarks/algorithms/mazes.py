"""Mazes that pay only at the goal, seen as a picture."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

SMALL = """
S..#...
.#.#.#.
.#...#.
.#####.
...#..G
"""
LONG = """
S........
########.
.........
.########
.........
########.
.........
.########
........G
"""
_MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))


class Maze(gym.Env[np.ndarray, Any]):
    def __init__(self, plan: str = SMALL, limit: int = 100) -> None:
        self._cells, self._limit = np.pad([list(row) for row in plan.split()], 1, constant_values="#"), limit
        self.observation_space = spaces.Box(0, 255, self._cells.shape, np.uint8)
        self.action_space = spaces.Discrete(len(_MOVES))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._place, self._steps = tuple(np.argwhere(self._cells == "S")[0]), 0
        return self._picture(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        place = tuple(np.add(self._place, _MOVES[action]))
        self._place = self._place if self._cells[place] == "#" else place
        self._steps += 1
        found = bool(self._cells[self._place] == "G")
        return self._picture(), float(found), found, self._steps == self._limit, {}

    def _picture(self) -> np.ndarray:
        picture = 100 * (self._cells == "#").astype(np.uint8)
        picture[self._place] = 255
        return picture
