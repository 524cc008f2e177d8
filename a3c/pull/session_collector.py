"""Where sessions hand in their steps. No step waits here for the learner."""

import itertools
import threading
import time
from collections.abc import Callable

import numpy as np

from a3c.acting.policy_runner import PolicyRunner
from a3c.acting.trajectory_actor import RolloutMessage
from a3c.acting.update_info import RolloutStats
from a3c.learning.learner import Learner
from a3c.learning.parameter_server import ParameterServer
from a3c.pull.score_tracker import SessionScoreTracker
from game.state import EpisodeResult
from trainer.rollout import Rollout

_SETTLE_SECONDS = 2.0
_MOST_ENDINGS = 1000


class SessionCollector:
    """Steps and scores are counted apart from the rollouts, so that none is lost with one that is dropped."""

    def __init__(self, server: ParameterServer, learner: Learner, runner: PolicyRunner) -> None:
        self.server, self._learner, self.runner = server, learner, runner
        self.learning = False
        self.version = 0  # of the weights that answer
        self.dropped = 0  # rollouts
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._steps, self._score_tracker = 0, SessionScoreTracker()
        self._endings: list[tuple[int, EpisodeResult]] = []
        self._heard: dict[tuple[int, int], bool] = {}  # of each player, whether an episode of its is under way

    @property
    def finished(self) -> bool:
        return self.server.finished() is not None

    def wait_for_learning(self, coming: Callable[[], bool]) -> None:
        """While training is just beginning, or just ending."""
        while not self.learning and coming():
            time.sleep(0.005)

    def admit(self) -> tuple[int, PolicyRunner]:
        """A new session's number, and its runner."""
        number = next(self._numbers)
        seed = [self.runner.model.config.seed or 0, self.server.progress.step, number]
        return number, self.runner.clone(np.random.default_rng(seed))

    def count_step(self, session: int, ended: tuple[float, int, float] | None) -> None:
        """`ended` is the score, length and seconds of an episode that ends with this step."""
        while self.learning and len(self._endings) >= _MOST_ENDINGS:
            time.sleep(0.005)  # a slow disk or callback slows the games, rather than filling the memory
        if self.learning:
            with self._lock:
                self._score_tracker.heard(session, ended[0] if ended else None)
                self._steps += 1
                self._heard[session, 0] = not ended
                if ended:
                    self._endings.append((session, EpisodeResult(self._steps, *ended, {})))

    def leave(self, session: int) -> None:
        if self.learning:
            with self._lock:
                self._heard[session, 0] = False

    def deliver(self, session: int, rollout: Rollout) -> None:
        if self.learning:
            dropped = self._learner.offer(RolloutMessage(rollout, RolloutStats(session, 0), self.version))
            with self._lock:
                self.dropped += dropped

    def settle(self) -> None:
        """Gives the learner a moment for the batches that are complete."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        while self.learning and not self._learner.queue.starved() and time.monotonic() < deadline:
            time.sleep(0.002)

    def take_stats(self) -> RolloutStats:
        with self._lock:
            vouched = self._score_tracker.vouched_score() if self._endings else None
            gone = [player for player, playing in self._heard.items() if not playing]
            stats = RolloutStats(0, self._steps, self._endings, vouched=vouched, players=self._heard, gone=gone)
            self._steps, self._endings, self._heard = 0, [], {}
        return stats
