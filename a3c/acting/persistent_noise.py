"""Exploration that persists. Noise that is drawn anew for each step cancels out, and so never gets far.

Each environment keeps its draws for a random length of time, most often short and at times very long
(Dabney et al. 2020, arXiv:2006.01782). A draw by itself is as random as ever.
"""

from typing import Any

import numpy as np

_LONGEST = 200
_LENGTHS = np.arange(1, _LONGEST + 1)
_CHANCES = _LENGTHS**-1.0 / (_LENGTHS**-1.0).sum()
_ENOUGH_REWARDS = 100


class SparseRewardDetector:
    """Detects `threshold_steps` consecutive steps with zero reward, until the thread has had many rewards.

    Only every other episode of an environment then holds its noise. Held noise seldom finds a reward that takes several
    unlike actions in a row, so if all held it, such a game's drought would never end.
    """

    def __init__(self, threshold_steps: int, count: int) -> None:
        self._threshold_steps, self._dry_steps, self._rewards = threshold_steps, 0, 0
        self._turns = np.arange(count) % 2 == 0

    def note(self, rewards: np.ndarray, ended: np.ndarray) -> None:
        """Both are [steps, environments]."""
        self._turns ^= np.logical_xor.reduce(ended)
        found = int(np.count_nonzero(rewards))
        self._dry_steps = 0 if found else self._dry_steps + rewards.size
        self._rewards += found

    @property
    def holding(self) -> np.ndarray:
        """For each environment, whether it should hold its noise now."""
        return self._turns & (0 < self._threshold_steps <= self._dry_steps and self._rewards < _ENOUGH_REWARDS)


class PersistentNoise:
    """Stands in for `random`. Call `step` before each step's draws."""

    def __init__(self, random: np.random.Generator, count: int) -> None:
        self._random, self._left = random, np.zeros(count, int)
        self._held: dict[int, np.ndarray] = {}  # by their order in a step

    def step(self, strengths: np.ndarray) -> PersistentNoise:
        """An environment whose strength is 0 holds no new draw."""
        self._due, self._drawn = self._left <= 0, 0
        if count := self._due.sum():
            self._left[self._due] = self._random.choice(_LENGTHS, count, p=_CHANCES) ** strengths[self._due]
        self._left -= 1
        return self

    def gumbel(self, *, size: tuple[int, ...]) -> np.ndarray:
        return self._hold(self._random.gumbel(size=size))

    def standard_normal(self, size: tuple[int, ...], dtype: Any) -> np.ndarray:
        return self._hold(self._random.standard_normal(size, dtype))

    def random(self, size: tuple[int, ...]) -> np.ndarray:
        return self._hold(self._random.random(size))

    def _hold(self, new: np.ndarray) -> np.ndarray:
        new[~self._due] = self._held.get(self._drawn, new)[~self._due]
        self._held[self._drawn] = new
        self._drawn += 1
        return new
