"""The opponents of a competitive game: random play, the current network and some of its past selves. All are rated."""

import threading
from dataclasses import dataclass

import numpy as np

from trainer.storage.checkpoint_file import joined, section

_ELO_STEP = 2.0  # small, as thousands of matches end in a minute


@dataclass(frozen=True)
class PastSelf:
    step: int
    rating: float
    weights: dict[str, np.ndarray]


class League:
    """Ratings are Elo's, with random play at 0. A past self keeps the rating that it had."""

    def __init__(self, size: int, every: int) -> None:
        self._size, self._every = size, every
        self.rating = 0.0
        self.past: list[PastSelf] = []  # oldest first
        self._lock = threading.Lock()

    def is_due(self, step: int) -> bool:
        return step >= (self.past[-1].step if self.past else 0) + self._every

    def add(self, step: int, weights: dict[str, np.ndarray]) -> None:
        """A full pool loses the member that is nearest to its two neighbours, so it stays spread over the run."""
        with self._lock:
            past = [*self.past, PastSelf(step, self.rating, weights)] if self.is_due(step) else self.past[:]
            while len(past) > self._size:
                steps = np.array([0, *(member.step for member in past)])
                del past[np.argmin(steps[2:] - steps[:-2])]
            self.past = past

    def rate(self, theirs: float, outcome: float) -> None:
        with self._lock:
            self.rating += _ELO_STEP * (outcome - 1 / (1 + 10 ** ((theirs - self.rating) / 400)))

    def state(self) -> dict[str, np.ndarray]:
        members = {str(one.step): one.weights | {"rating": np.array(one.rating)} for one in self.past}
        return joined(members) | {"rating": np.array(self.rating)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.rating = float(state.get("rating", 0))
        steps = sorted({int(name.partition("/")[0]) for name in state if "/" in name})
        members = [(step, section(state, str(step))) for step in steps]
        self.past = [PastSelf(step, float(arrays.pop("rating")), arrays) for step, arrays in members]
