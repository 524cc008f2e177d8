"""The learner: A3C's loop, fed with batches of other actors' trajectories."""

import statistics
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from a3c.acting.model import Model
from a3c.acting.trajectory_actor import RolloutMessage
from a3c.acting.update_info import RolloutStats
from a3c.learning.actor_thread import learn
from a3c.learning.compiled_calls import ready_calls
from a3c.learning.parameter_server import Evaluator, ParameterServer
from a3c.learning.policy_watch import PolicyWatch
from a3c.learning.replays import Replays
from a3c.learning.server_link import ServerLink
from game.state import EpisodeResult
from trainer.rollout import Rollout, stack_trajectories
from trainer.system.supervisor import Heartbeat
from trainer.transport.trajectory_queue import TrajectoryQueue


class Trajectory(NamedTuple):
    """t_max steps of one environment. It is copied only into its batch."""

    played: RolloutMessage
    column: int
    endings: list[tuple[int, EpisodeResult]]  # each with the t at which it came


class Learner:
    """Any thread may `feed` it, and one `run`s it."""

    def __init__(
        self, model: Model, server: ParameterServer, evaluate: Evaluator, gauges: Callable[[], dict[str, float]] = dict
    ) -> None:
        """`gauges` gives more numbers to log with each update."""
        self._config, self._server, self._gauges = model.config, server, gauges
        self._size = model.config.trajectories_in_batch
        self._model = replace(model, config=replace(model.config, envs_per_thread=self._size))
        (self._calls,) = ready_calls(self._model, server.network, server.optimizer, 1, plays=False)
        self._link = ServerLink(server, self._calls, evaluate)
        self.graph = self._calls.act.concrete.graph
        self.queue: TrajectoryQueue[Trajectory] = TrajectoryQueue(self._config.trajectories_in_queue)
        self._taken: list[list[Trajectory]] = []

    def reset(self, *, keep_waiting: bool) -> None:
        """Makes it ready to run again."""
        self._taken = []
        if keep_waiting:
            self.queue.reopen()
        else:
            self.queue = TrajectoryQueue(self._config.trajectories_in_queue)

    def feed(self, played: RolloutMessage, heartbeat: Heartbeat) -> None:
        """Waits while the queue is full."""
        trajectories = [Trajectory(played, column, []) for column in range(played.rollout.rewards.shape[1])]
        for _, ending in played.stats.endings:
            t, column = divmod(ending.moves - 1, len(trajectories))
            trajectories[column].endings.append((t, ending))
        with heartbeat.waiting():
            for trajectory in trajectories:
                self.queue.append(trajectory)

    def offer(self, played: RolloutMessage) -> bool:
        """For one trajectory from an actor that must not wait. Returns whether an older one was dropped for it."""
        return self.queue.offer(Trajectory(played, 0, []))

    def run(self, heartbeat: Heartbeat) -> None:
        heartbeat.hint = "it is the learner; is its batch too large for this machine?"
        random = np.random.default_rng([self._config.seed or 0, self._server.progress.step, 2])
        source = PolicyWatch(self._server.buffers.with_bonus(self), self._model, self._calls.act)
        replays = Replays(self._model, self._calls, 0, random)
        learn(self._model, self._calls, source, replays, self._link, heartbeat)

    def next_rollout(self, heartbeat: Heartbeat) -> Rollout | None:
        with heartbeat.waiting():
            batch = self.queue.take(self._size)
        if batch is None or not heartbeat.beat():
            return None
        self._taken.append(batch)
        return stack_trajectories([(trajectory.played.rollout, trajectory.column) for trajectory in batch])

    def take_stats(self) -> RolloutStats:
        batches, self._taken = self._taken, []
        steps = self._config.t_max * self._size
        endings = [end for number, batch in enumerate(batches) for end in _endings(batch, number * steps)]
        version = statistics.fmean(trajectory.played.version for batch in batches for trajectory in batch)
        metrics = {"queue_depth": self.queue.size(), "policy_lag": self._server.version - version, **self._gauges()}
        last = batches[-1][-1].played.stats
        if not last.steps:  # sessions count their own
            return RolloutStats(last.thread, 0, (), metrics)
        players = {(one.played.stats.thread, one.column): None for batch in batches for one in batch}
        return RolloutStats(last.thread, len(batches) * steps, endings, metrics, players=players)


def _endings(batch: list[Trajectory], moves_before: int) -> list[tuple[int, EpisodeResult]]:
    """The episodes that end in the batch, numbered as if one thread had played all of it."""
    found = [
        (trajectory.played.stats.thread, replace(ending, moves=moves_before + t * len(batch) + place + 1))
        for place, trajectory in enumerate(batch)
        for t, ending in trajectory.endings
    ]
    return sorted(found, key=lambda pair: pair[1].moves)
