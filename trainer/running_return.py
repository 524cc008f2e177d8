"""The discounted sum of the rewards so far, which measures their scale."""

import numpy as np

_FAR = 30.0


class RewardLimit:
    """Keeps one wild reward from setting the scale of all the others. Large rewards that recur raise it."""

    def __init__(self) -> None:
        self._usual = 0.0
        self._first: list[float] = []

    def __call__(self, rewards: np.ndarray) -> np.ndarray:
        sizes = np.abs(rewards)
        if (largest := float(sizes.max())) <= self._usual:
            return rewards
        if not self._usual:  # it takes two rewards to tell which is the usual
            self._first = first = sorted([*self._first, *sizes[sizes > 0].tolist()])
            self._usual = first[(len(first) - 1) // 2] if len(first) > 1 else 0.0
        limit, self._usual = _FAR * self._usual, min(largest, 2 * self._usual)
        return rewards.clip(-limit, limit)


class RunningReturn:
    """Of one environment, or of several side by side."""

    def __init__(self, gamma: float) -> None:
        self._gamma = gamma
        self._carried: np.ndarray | float = 0.0

    def add(self, rewards: np.ndarray | float, terminated: np.ndarray | bool) -> np.ndarray | float:
        """The sum with this step in it. Only a true ending clears it: like a value, it runs on through a time limit."""
        total = self._gamma * self._carried + rewards
        self._carried = np.where(terminated, 0, total)
        return total
