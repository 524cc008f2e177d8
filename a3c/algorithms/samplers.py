"""Where an update's batches come from. replay.py has the sampler of a replay memory."""

import contextlib
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from a3c.settings.config import Config, setting
from game.interface import Interface
from trainer.memory.recent_rollouts import Mix, RecentOnDevice, RecentRollouts
from trainer.rollout import Rollout, stack_trajectories

_DEFAULT_WINDOW_BYTES = 2**30


class Feed(NamedTuple):
    """One thread's end of a sampler."""

    add: Callable[[Rollout], None]  # gets every rollout that the thread plays
    draw: Callable[[], Any]  # a batch, or None while there is none


class Sampler:
    extras: tuple[str, ...] = ()  # what rollouts must carry for it: "next_action", or "final" observations

    def feed(self, thread: int, random: np.random.Generator) -> Feed:
        raise NotImplementedError

    def blank(self, rollout: Rollout, interface: Interface) -> Any:
        """A batch of the right shapes, to trace the loss with."""
        return rollout

    def check(self, route: str | None) -> None:
        """As `Algorithm.check`."""

    def fit(self, config: Any, interface: Interface, size: int, given: Collection[str]) -> tuple[Config, int]:
        """Fits settings that were not `given` to the machine. Also returns how many rollouts of `size` it holds."""
        return config, 0

    def opened(self, interface: Interface, folder: Path, step: int) -> contextlib.AbstractContextManager[None]:
        """Entered for each call to `train`, of the run whose checkpoints are in `folder`."""
        return contextlib.nullcontext()


class Fresh(Sampler):
    """The rollout that was just played."""

    def __init__(self, extras: tuple[str, ...] = ()) -> None:
        self.extras = extras

    def feed(self, thread: int, random: np.random.Generator) -> Feed:
        last: deque[Rollout] = deque(maxlen=1)
        return Feed(last.append, lambda: last[0])


@dataclass(frozen=True, kw_only=True)
class RecentSettings(Config):
    replays: int = setting(0, "extra updates from recent rollouts after each fresh one", low=0, high=32)
    replay_window: int = setting(32, "recent rollouts that a thread keeps for that", low=1, high=10_000)


class Recent(Sampler):
    """A mix of the thread's last `replay_window` rollouts."""

    def __init__(self, config: RecentSettings) -> None:
        self._window = config.replay_window

    def feed(self, thread: int, random: np.random.Generator, mix: Mix | None = None) -> Feed:
        recent = RecentOnDevice(self._window, random, mix) if mix else RecentRollouts(self._window, random)
        return Feed(recent.add, recent.sample)

    def fit(self, config: Any, interface: Interface, size: int, given: Collection[str]) -> tuple[Config, int]:
        if "replay_window" not in given:
            config = replace(config, replay_window=min(self._window, _DEFAULT_WINDOW_BYTES // size or 1))
        return config, config.replay_window


class Minibatches(Sampler):
    """Shuffled passes over the rollouts of the last update, `count` batches a pass.

    A batch holds whole trajectories, so that returns and an LSTM's memory work in it as in any rollout.
    """

    def __init__(self, config: Config, count: int) -> None:
        self._rollouts, self._count = config.accumulate, count

    def feed(self, thread: int, random: np.random.Generator) -> Feed:
        rollouts: deque[Rollout] = deque(maxlen=self._rollouts)
        left: list[tuple[Rollout, int]] = []  # the trajectories that this pass has not drawn yet

        def add(rollout: Rollout) -> None:
            rollouts.append(rollout)
            left.clear()

        def draw() -> Rollout:
            width = rollouts[0].rewards.shape[1]
            size = self._size(width)
            if len(left) < size:
                left[:] = [(rollouts[n // width], n % width) for n in random.permutation(len(rollouts) * width)]
            return stack_trajectories([left.pop() for _ in range(size)])

        return Feed(add, draw)

    def blank(self, rollout: Rollout, interface: Interface) -> Rollout:
        return stack_trajectories([(rollout, 0)] * self._size(rollout.rewards.shape[1]))

    def fit(self, config: Any, interface: Interface, size: int, given: Collection[str]) -> tuple[Config, int]:
        return config, self._rollouts

    def _size(self, width: int) -> int:
        return max(width // self._count, 1)
