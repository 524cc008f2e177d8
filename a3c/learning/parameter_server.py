"""What the actor threads share: the global network, its optimizer and the run's counters."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from a3c.acting.model import Model
from a3c.acting.update_info import NORM, RolloutStats, UpdateInfo
from a3c.acting.weights import Weights, compile_read, compile_renew_target
from a3c.launch.snapshot import Snapshot
from a3c.learning.optimizer import make_optimizer
from a3c.learning.shared_buffers import SharedBuffers
from trainer.compute.variables import read_variables
from trainer.progress import Episode, Progress, ProgressSnapshot, Update
from trainer.schedules import SCHEDULES, Budget, inverse_root, ramp
from trainer.system.supervisor import Heartbeat
from trainer.target_score import TargetScoreMonitor

_MOST_UNREAD = 200


class EvaluationRequest(NamedTuple):
    """Weights that are to be played apart from training."""

    snapshot: Snapshot
    evaluation: bool
    video: bool


Evaluator = Callable[[EvaluationRequest, Heartbeat], None]


@dataclass(frozen=True)
class Evaluated:
    snapshot: Snapshot
    scores: list[float]


class ParameterServer:
    """Weights, optimizer slots and counters change together under one lock, so a snapshot is consistent."""

    def __init__(self, model: Model, blank: Snapshot) -> None:
        """`blank` holds the parts of a checkpoint that never change."""
        self._config, self.blank = model.config, blank
        self.network = model.factory.build(model.config.seed)
        self.optimizer = make_optimizer(model.config, self.network)
        self.progress = Progress()
        self.begin()
        self.records: deque[Episode | Update | Evaluated] = deque()  # in order of their steps
        self.version = 0  # counts this process's updates
        self.buffers = SharedBuffers(model)
        self._counted = 0  # the steps that `count` has added since the last change
        self._learns_from_rollouts = model.fresh is not None
        self._replayed: dict[str, float] = {}  # the metrics of updates from replay, logged with the next fresh one
        self._read = compile_read(self.network, model.factory.device)
        self._target_every = model.factory.spec.target_every
        if self._target_every:
            self.network.target = model.factory.build(model.config.seed)
            self._renew_target = compile_renew_target(self.network, model.factory.device)

    def begin(self) -> None:
        """For each call to `train`, whose episodes are all new."""
        self.target_monitor = TargetScoreMonitor(self.progress, self._config.target_score)
        self._first_step = self.progress.step

    def start_clock(self, heartbeat: Heartbeat) -> None:
        """Training time counts from the first actor's start, however long that has taken."""
        if not heartbeat.stopping:
            self.progress.start_clock()

    def weights(self) -> Weights:
        with self.optimizer.lock:
            return Weights(self.version, self._read(), self.get_progress())

    def finished(self) -> str | None:
        """Which of the run's ends it has reached."""
        config, progress = self._config, self.progress
        if progress.reached(config.target_score):
            return "target_score"
        if config.steps is not None and progress.step >= config.steps:
            return "steps"
        return "minutes" if self.out_of_time() else None

    def out_of_time(self) -> bool:
        return self._config.minutes is not None and self.progress.elapsed >= 60 * self._config.minutes

    def get_progress(self) -> ProgressSnapshot:
        config, progress = self._config, self.progress
        budget = Budget(config.steps, config.minutes and 60 * config.minutes, progress.earlier_seconds)
        return ProgressSnapshot(progress.step, budget.spent(progress.step, progress.elapsed))

    def learning_rate(self) -> float:
        config, progress = self._config, self.get_progress()
        share = SCHEDULES[config.schedule](progress.fraction)
        if self._first_step or config.init_from:  # while few rollouts are kept, replays would wear trained weights down
            share *= ramp(progress.step - self._first_step, config.warm_up)
        return config.initial_learning_rate * share * inverse_root(progress.step, config.slow_after)

    def update(self, apply: Callable[..., Any], info: UpdateInfo, heartbeat: Heartbeat) -> EvaluationRequest | None:
        """One step of the optimizer. `apply` takes (moments, rate, learn, measure), and gives the `NORM`."""
        metrics = {name: float(value) for name, value in info.metrics.items() if name != NORM}
        learn = self._learns_from_rollouts or info.stats is None

        def step(rate: float) -> dict[str, float]:
            going = not self.target_monitor.paused
            norm = float(apply(info.moments, rate, learn and going, info.stats is not None and going))
            if not math.isfinite(norm):
                raise FloatingPointError(
                    "the gradient or the statistics of a rollout hold NaN or infinity, so they were not "
                    "applied; look for huge rewards or observations, or lower learning_rate"
                )
            return metrics | ({NORM: norm} if learn else {})

        return self.change(step, info.stats, heartbeat)

    def change(
        self, how: Callable[[float], dict[str, float]], stats: RolloutStats | None, heartbeat: Heartbeat
    ) -> EvaluationRequest | None:
        """`how` takes the learning rate and gives metrics.

        A change that arrives after the run has ended is dropped, so it ends in the state that met its goal.
        """
        self._wait_for_reader(heartbeat)
        with self.optimizer.lock:
            if not heartbeat.beat():
                return None
            rate, before, self._counted = self.learning_rate(), self.progress.step - self._counted, 0
            if self.optimizer.decaying and self.progress.step >= (self._config.decay_until or math.inf):
                self.optimizer.end_decay()
            metrics = how(rate)
            self.version += 1
            if stats:
                self._record(stats, self._replayed | metrics | {"learning_rate": rate})
            else:
                self._replayed |= metrics
            if self._passed(self._target_every, before):
                self._renew_target()
            if reason := self.finished():
                heartbeat.end_run(reason)
            due = self._passed(self._config.eval_every, before), self._passed(self._config.video_every, before)
            return EvaluationRequest(self._snapshot(), *due) if any(due) else None

    def count(self, stats: RolloutStats, heartbeat: Heartbeat) -> None:
        """For steps that count when they are played, whether or not they are learned from."""
        self._wait_for_reader(heartbeat)
        with self.optimizer.lock:
            if not self.finished():
                self._count(stats)
                self._counted += stats.steps
            if reason := self.finished():
                heartbeat.end_run(reason)

    def snapshot(self) -> Snapshot:
        with self.optimizer.lock:
            return self._snapshot()

    def _wait_for_reader(self, heartbeat: Heartbeat) -> None:
        while len(self.records) > _MOST_UNREAD and heartbeat.beat():
            time.sleep(0.005)  # a slow callback slows the run, rather than filling the memory

    def _passed(self, every: int | None, before: int) -> bool:
        return every is not None and self.progress.step // every > before // every

    def _snapshot(self) -> Snapshot:
        network, optimizer = read_variables(self.network.checkpointed), read_variables(self.optimizer.state())
        return replace(
            self.blank,
            progress=self.progress.state(),
            network=network,
            optimizer=optimizer,
            stores=self.buffers.state(),
        )

    def _count(self, stats: RolloutStats) -> None:
        progress = self.progress
        start, seconds = progress.step, progress.seconds
        progress.add(stats.steps, [end.score for _, end in stats.endings])
        progress.vouched = progress.vouched if stats.vouched is None else stats.vouched
        self.target_monitor.report(
            stats.players, [((t, end.column), end.score) for t, end in stats.endings], stats.gone
        )
        for thread, end in stats.endings:
            self.records.append(
                Episode(start + end.moves, seconds, thread, end.score, end.length, end.seconds, end.info)
            )

    def _record(self, stats: RolloutStats, metrics: dict[str, float]) -> None:
        self._count(stats)
        progress, league = self.progress, self.buffers.league
        self.records.append(
            Update(
                progress.step,
                progress.seconds,
                stats.thread,
                progress.episodes,
                progress.mean_score,
                metrics | stats.metrics | ({"rating": league.rating} if league else {}),
            )
        )
