"""What was played, and what comes of it to the global network beside gradients."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from game.state import EpisodeResult
from trainer.progress import means
from trainer.rollout import Rollout
from trainer.system.supervisor import Heartbeat

NORM = "gradient_norm"  # before clipping; NaN if the gradient or the statistics are not finite


@dataclass(frozen=True)
class RolloutStats:
    """The fresh steps behind an update."""

    thread: int  # whose they are; of a batch, whose the last trajectory is
    steps: int
    endings: Sequence[tuple[int, EpisodeResult]] = ()  # in order, each with the thread that played it
    metrics: dict[str, float] = field(default_factory=dict)
    vouched: float | None = None  # as in `Progress`
    players: Collection[tuple[int, int]] = ()  # the thread and the column of each environment that made these steps
    gone: Collection[tuple[int, int]] = ()  # players that will not end their episodes


class RolloutSource(Protocol):
    """Where rollouts come from: the thread's own play, or other actors'."""

    def next_rollout(self, heartbeat: Heartbeat) -> Rollout | None:
        """None once the run has ended."""

    def take_stats(self) -> RolloutStats:
        """What happened in the rollouts since the last call."""


@dataclass(frozen=True)
class UpdateInfo:
    moments: dict[str, tuple[Any, Any]]  # for each running statistic, the fresh rollouts' mean and variance
    metrics: dict[str, Any]  # scalars
    stats: RolloutStats | None = None  # none for a replay


def merge_metrics(results: Sequence[tuple[dict[str, Any], dict[str, Any]]]) -> tuple[dict[str, Any], dict[str, Any]]:
    """From the metrics and the moments of each of several equal batches to those of all together."""
    if len(results) == 1:
        return results[0]
    metrics = means({name: float(value) for name, value in own.items()} for own, _ in results)
    if math.isfinite(metrics.get(NORM, math.nan)):
        metrics[NORM] = results[-1][0][NORM]  # each is that of the sum so far
    moments = {}
    for name in results[0][1]:
        centres, variances = np.swapaxes([own[name] for _, own in results], 0, 1)
        moments[name] = centres.mean(0), variances.mean(0) + centres.var(0)
    return metrics, moments
