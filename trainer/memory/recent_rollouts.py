"""A thread's last few rollouts, to learn from again.

In a sample, each environment's column comes from a rollout of its own, so that no batch is seen twice.
"""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from trainer.rollout import Rollout

Mix = Callable[[Sequence[Rollout]], Rollout]  # takes the first column of the first, and so on


class RecentRollouts:
    """Each part of a rollout has a ring [capacity, B, ...], so that a sample takes one copy for each part."""

    def __init__(self, capacity: int, random: np.random.Generator) -> None:
        self._capacity, self._random, self._added = capacity, random, 0

    def add(self, rollout: Rollout) -> None:
        observations, *fields, extras, state = rollout
        parts = [*(part.swapaxes(0, 1) for part in (*observations.values(), *fields, *extras.values())), *state]
        if not self._added:
            self._first, self._columns = rollout, np.arange(len(parts[0]))
            self._rings = [np.empty((self._capacity, *part.shape), part.dtype) for part in parts]
        for ring, part in zip(self._rings, parts, strict=True):
            ring[self._added % self._capacity] = part
        self._added += 1

    def sample(self) -> Rollout:
        held, (observations, *fields, extras, _) = min(self._added, self._capacity), self._first
        slots = (self._added - held + self._random.integers(held, size=len(self._columns))) % self._capacity
        parts = (ring[slots, self._columns] for ring in self._rings)
        return Rollout._make(
            (
                {name: next(parts).swapaxes(0, 1) for name in observations},
                *[next(parts).swapaxes(0, 1) for _ in fields],
                {name: next(parts).swapaxes(0, 1) for name in extras},
                tuple(parts),
            )
        )


class RecentOnDevice:
    """For rollouts that only `mix` can read."""

    def __init__(self, capacity: int, random: np.random.Generator, mix: Mix) -> None:
        self._rollouts: deque[Rollout] = deque(maxlen=capacity)
        self._random, self._mix = random, mix

    def add(self, rollout: Rollout) -> None:
        self._rollouts.append(rollout)

    def sample(self) -> Rollout:
        picks = self._random.integers(len(self._rollouts), size=self._rollouts[0].rewards.shape[1])
        return self._mix([self._rollouts[pick] for pick in picks.tolist()])
