"""The way to the global network for algorithms that update once for a whole batch, such as TRPO and CEM."""

import threading
from collections import deque
from dataclasses import replace
from functools import partial

import numpy as np
import tensorflow as tf

from a3c.acting.model import Model
from a3c.acting.rollout_builder import blank_rollout
from a3c.acting.trajectory_actor import RolloutMessage
from a3c.acting.update_info import RolloutStats
from a3c.acting.weights import Weights
from a3c.algorithms.batch_update import WorkItem
from a3c.learning.parameter_server import Evaluator, ParameterServer
from trainer.compute.compiled import Compiled
from trainer.progress import RECENT_EPISODES
from trainer.system.supervisor import Heartbeat

_SAMPLE = 32  # rollouts that are kept of a whole episode
_POLL_SECONDS = 0.05


class Batches:
    """Threads take the items of a batch as they come free. The one that finishes the last makes the update."""

    def __init__(self, model: Model, server: ParameterServer, evaluate: Evaluator) -> None:
        self._server, self._evaluate, self._seed = server, evaluate, model.config.seed or 0
        assert model.batch_update
        self._update, self._device = model.batch_update, model.factory.device
        compile = partial(Compiled, device=model.factory.device, xla=bool(model.config.xla))
        self._update.attach(server.network, server.optimizer, blank_rollout(model, server.network), compile)
        self._changed = threading.Condition()

    def begin(self) -> None:
        """A new batch, with the global network as it is now."""
        self.random = np.random.default_rng([self._seed, self._server.progress.step, 5])
        with self._changed, tf.device(self._device):
            self._weights, self._items = self._server.weights(), self._update.plan(self.random)
            self._confirming = self._server.target_monitor.paused and not any(item.scored for item in self._items)
            if self._confirming:  # only the global network's own episodes can do that
                self._items = [WorkItem(whole_episode=self._update.whole_episodes) for _ in range(RECENT_EPISODES)]
            self._open, self._unfinished = deque(self._items), len(self._items)
            self._changed.notify_all()

    def take(self, heartbeat: Heartbeat) -> tuple[WorkItem, Weights] | None:
        with self._changed, heartbeat.waiting():
            while heartbeat.beat():
                if self._open:
                    item = self._open.popleft()
                    return item, self._weights._replace(values=self._weights.values | item.changed)
                self._changed.wait(_POLL_SECONDS)
        return None

    def hand_in(self, item: WorkItem, stats: RolloutStats, heartbeat: Heartbeat, *, finished: bool) -> None:
        """Steps count as they are played, so a run can end in mid-batch, with the weights that were scored."""
        if item.whole_episode:  # no episode is under way between two items
            stats = replace(stats, gone=stats.players if finished else ())
        stats = stats if item.scored else replace(stats, endings=(), players=())
        with self._changed:
            self._unfinished -= finished
            if self._unfinished:
                self._server.count(stats, heartbeat)
                return
        with heartbeat.computing():
            due = self._server.change(self._improve, stats, heartbeat)
        self.begin()
        if due:
            self._evaluate(due, heartbeat)

    def _improve(self, rate: float) -> dict[str, float]:
        if self._server.target_monitor.paused or self._confirming:
            return {}
        with tf.device(self._device):
            return self._update.improve(self._items, rate, self._server.get_progress(), self.random)


class BatchLink:
    """One thread's."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches
        self.reset()

    def reset(self) -> None:
        self._taken: tuple[WorkItem, Weights] | None = None
        self._count = 0  # of the item's rollouts

    def weights(self, heartbeat: Heartbeat) -> Weights | None:
        self._taken = self._taken or self._batches.take(heartbeat)
        return self._taken[1] if self._taken else None

    def send(self, played: RolloutMessage, heartbeat: Heartbeat) -> None:
        assert self._taken
        item, rollout = self._taken[0], played.rollout
        item.reward += float(rollout.rewards.sum())
        self._count += 1
        if self._count <= _SAMPLE:
            item.rollouts.append(rollout)
        elif (place := self._batches.random.integers(self._count)) < _SAMPLE:
            item.rollouts[place] = rollout
        finished = not item.whole_episode or bool(played.stats.endings)
        if finished:
            self.reset()
        self._batches.hand_in(item, played.stats, heartbeat, finished=finished)
