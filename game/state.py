"""The environments of one actor thread, and the scores of their episodes."""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from game.observations import Observation
from game.source import Game, Step


@dataclass(frozen=True)
class EpisodeResult:
    """A whole episode: its raw score, over all lives."""

    moves: int  # the steps of this GameState, over all its environments, since `take_endings`
    score: float
    length: int
    seconds: float
    info: dict[str, float]
    column: int = 0  # which of the environments played it


class GameState:
    def __init__(self, game: Game, count: int, seed: int, limit: int | None = None) -> None:
        self.count = count
        self._source = game.open(count, seed, limit)
        self._scores = np.zeros(count)
        self._lengths = np.zeros(count, np.int64)
        self._began = np.zeros(count)
        self._moves = 0
        self._endings: list[EpisodeResult] = []

    def wait_until_ready(self) -> None:
        self._source.wait_until_ready()

    @cached_property
    def observation(self) -> Observation:
        """[B, ...]: what the next actions answer."""
        first = self._source.observe()
        self._began[:] = time.monotonic()
        return first

    def step(self, samples: np.ndarray) -> Step:
        """Plays samples [B, D] in answer to `observation`."""
        step = self._source.step(samples)
        self.observation = step.observation
        self._scores += step.rewards
        played = True if step.idle is None else ~step.idle
        self._lengths += played
        for index in np.flatnonzero((step.terminated | step.truncated) & played).tolist():
            now = time.monotonic()
            if index not in step.unscored:
                sums = float(self._scores[index]), int(self._lengths[index]), float(now - self._began[index])
                self._endings.append(
                    EpisodeResult(self._moves + index + 1, *sums, step.final_info.get(index, {}), index)
                )
            self._scores[index], self._lengths[index], self._began[index] = 0, 0, now
        self._moves += self.count
        return step

    def take_endings(self) -> list[EpisodeResult]:
        """The episodes that ended since the last call, in order."""
        endings, self._endings, self._moves = self._endings, [], 0
        return endings

    def close(self) -> None:
        self._source.close()
