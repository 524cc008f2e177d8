"""Snake, which shows only a picture."""

from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

_MOVES = (-1, 0), (0, 1), (1, 0), (0, -1)


class Snake(gym.Env[np.ndarray, Any]):
    """An apple pays 1 and makes the snake longer. It dies at a wall or its own body, and is stopped if it starves."""

    def __init__(self, cells: int = 10, cell_pixels: int = 4) -> None:
        self._cells, self._cell_pixels = cells, cell_pixels
        self.observation_space = spaces.Box(0, 255, (cells * cell_pixels, cells * cell_pixels, 3), np.uint8)
        self.action_space = spaces.Discrete(len(_MOVES))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._body = deque([(self._cells // 2, self._cells // 2)])
        self._drop_apple()
        return self._picture(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        (row, column), (down, right) = self._body[0], _MOVES[action]
        head = row + down, column + right
        if head in self._body or min(head) < 0 or max(head) >= self._cells:
            return self._picture(), 0.0, True, False, {}
        self._body.appendleft(head)
        self._hunger += 1
        ate, full = head == self._apple, len(self._body) == self._cells**2
        if not ate:
            self._body.pop()
        elif not full:
            self._drop_apple()
        return self._picture(), float(ate), ate and full, self._hunger > self._cells**2, {}

    def _drop_apple(self) -> None:
        free = [cell for cell in np.ndindex(self._cells, self._cells) if cell not in self._body]
        self._apple, self._hunger = free[self.np_random.integers(len(free))], 0

    def _picture(self) -> np.ndarray:
        cells = np.zeros((self._cells, self._cells, 3), np.uint8)
        cells[tuple(np.transpose(self._body))] = 0, 160, 0
        cells[self._body[0]], cells[self._apple] = (0, 255, 255), (255, 0, 0)
        return cells.repeat(self._cell_pixels, 0).repeat(self._cell_pixels, 1)
