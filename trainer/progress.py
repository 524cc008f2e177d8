"""How far a run has come, and the records that it produces on the way."""

import statistics
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from trainer.clock import awake_seconds

RECENT_EPISODES = 20


@dataclass(frozen=True)
class Episode:
    """A whole episode. `score` is raw. No two episodes of a run have the same `step`."""

    step: int
    seconds: float  # the run's training time so far, resumed parts included
    thread: int
    score: float
    length: int
    living_time: float  # the seconds that the episode took
    info: dict[str, float]  # the numbers in the environment's last `info`


@dataclass(frozen=True)
class Update:
    """One change to the global network, and the state of the run after it."""

    step: int
    seconds: float
    thread: int
    episodes: int
    mean_score: float | None
    metrics: dict[str, float]


class ProgressSnapshot(NamedTuple):
    """What every schedule reads. It travels with the weights."""

    step: int
    fraction: float  # of the budget that is spent, from 0 to 1


class Progress:
    """The counters of a run. They change with the global network, under the same lock."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.step: int = saved.get("step", 0)
        self.episodes: int = saved.get("episodes", 0)
        self.mean_score: float | None = saved.get("mean_score")
        self.vouched: float | None = saved.get("vouched")  # in pull mode: what the score is without any one session
        self.earlier_seconds: float = saved.get("seconds", 0.0)
        self._recent: deque[float] = deque(saved.get("recent_scores", ()), RECENT_EPISODES)
        # Those of the last episodes to have begun, rather than to have ended.
        self.fair_scores: deque[float] = deque(saved.get("fair_scores", self._recent), RECENT_EPISODES)
        self.confirmed: float | None = saved.get("confirmed")  # the mean score of these very weights, at the target
        if "fair_scores" not in saved and self.has_full_window:  # it is from a release that confirmed nothing
            self.confirmed = self.trusted_score
        self._started: float | None = None

    def start_clock(self) -> None:
        """Unless it runs already."""
        if self._started is None:
            self._started = awake_seconds()

    def stop_clock(self) -> float:
        """Returns the seconds since `start_clock`."""
        elapsed, self._started = self.elapsed, None
        self.earlier_seconds += elapsed
        return elapsed

    @property
    def elapsed(self) -> float:
        started = self._started
        return 0.0 if started is None else awake_seconds() - started

    @property
    def seconds(self) -> float:
        return self.earlier_seconds + self.elapsed

    def add(self, steps: int, scores: list[float]) -> None:
        self.step += steps
        self.confirmed = None
        if scores:
            self.episodes += len(scores)
            self._recent.extend(scores)
            self.mean_score = statistics.fmean(self._recent)

    def confirm(self, score: float, target: float) -> bool:
        """Takes the mean of episodes that today's weights have played, if it meets the target."""
        if self._as_vouched(score) >= target:
            self.confirmed = self.mean_score = score
        return self.reached(target)

    def reached(self, target: float | None) -> bool:
        return target is not None and self.confirmed is not None and self._as_vouched(self.confirmed) >= target

    @property
    def has_full_window(self) -> bool:
        return len(self.fair_scores) == RECENT_EPISODES

    @property
    def trusted_score(self) -> float | None:
        """What the target, the best checkpoint and a sweep go by."""
        score = statistics.fmean(self.fair_scores) if self.fair_scores and self.confirmed is None else self.mean_score
        return None if score is None else self._as_vouched(score)

    def _as_vouched(self, score: float) -> float:
        return score if self.vouched is None else min(score, self.vouched)

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "episodes": self.episodes,
            "mean_score": self.mean_score,
            "seconds": self.seconds,
            "recent_scores": list(self._recent),
            "fair_scores": list(self.fair_scores),
            "confirmed": self.confirmed,
        } | ({} if self.vouched is None else {"vouched": self.vouched})


def means(rows: Iterable[dict[str, float]]) -> dict[str, float]:
    """Of each name, over the rows that have it."""
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    return {name: statistics.fmean(values) for name, values in columns.items()}
