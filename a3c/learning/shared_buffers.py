"""What the threads of a process share beside the networks: the samplers' memories, the density model, the league."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from a3c.acting.bonus import Novelty, WithBonus
from a3c.acting.league import League
from a3c.acting.model import Model
from a3c.acting.update_info import RolloutSource
from trainer.storage.checkpoint_file import joined, section


class SharedBuffers:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.novelty = Novelty(model) if model.config.bonus == "cts" else None
        config = model.config
        self.league = League(config.pool_size, config.pool_every) if config.opponents == "pool" else None

    def with_bonus(self, source: RolloutSource) -> RolloutSource:
        return WithBonus(source, self.novelty, self._model) if self.novelty else source

    @contextlib.contextmanager
    def opened(self, folder: Path, step: int) -> Iterator[None]:
        """For one call to `train`, of the run whose checkpoints are in `folder`."""
        with contextlib.ExitStack() as stack:
            for sampler in {update.data for update in self._model.replays}:
                stack.enter_context(sampler.opened(self._model.interface, folder, step))
            yield

    def state(self) -> dict[str, np.ndarray]:
        """What goes into each checkpoint."""
        density = self.novelty.density.state() if self.novelty else {}
        league = self.league.state() if self.league else {}
        return joined({"algorithm": self._model.algorithm.state(), "density": density, "league": league})

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._model.algorithm.restore(section(state, "algorithm"))
        if self.novelty and (density := section(state, "density")):
            self.novelty.density.restore(density)
        if self.league:
            self.league.restore(section(state, "league"))
