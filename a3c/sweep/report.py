"""Ranks a sweep's settings, and writes what it found."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from a3c.plots.runs import TRIALS
from a3c.settings.files import BEST_HEADING
from a3c.settings.yaml_text import format_settings
from a3c.sweep.grid import Sweep
from a3c.sweep.outcome import Outcome, folders_of
from trainer.errors import RunInputError
from trainer.storage.csv_log import csv_text
from trainer.storage.curve import read_curve
from trainer.system.atomic import write_atomically

BEST, RATES = "best.yaml", "rates.png"


@dataclass(frozen=True)
class TrialRanking:
    """The seeds of one setting."""

    outcomes: list[Outcome]

    @property
    def settings(self) -> dict[str, Any]:
        return self.outcomes[0].trial.settings

    @property
    def scored(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.finished and outcome.score is not None]

    @property
    def scores(self) -> list[float]:
        return [outcome.score for outcome in self.scored if outcome.score is not None]

    @property
    def score(self) -> float | None:
        return fmean(self.scores) if self.scores else None

    def merit(self) -> tuple[float, ...]:
        """Higher is better. Runs that stop at a target all have about that score, so there the sooner one wins."""
        if self.score is None:
            return (-math.inf,)
        count, times = len(self.outcomes), [outcome.seconds for outcome in self.scored if outcome.reached]
        measure = -fmean(times) if len(times) == count else self.score
        return len(self.scored) / count, len(times) / count, measure, fmean(map(_overall, self.scored))


def ranked(outcomes: list[Outcome]) -> list[TrialRanking]:
    by_key: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        by_key.setdefault(outcome.trial.key, []).append(outcome)
    return sorted(map(TrialRanking, by_key.values()), key=TrialRanking.merit, reverse=True)


def write_trials(sweep: Sweep, standings: list[TrialRanking], folder: Path) -> None:
    rows: list[list[Any]] = [["rank", "run", "seed", "status", "score", "step", "seconds", "error", *sweep.varied]]
    for rank, standing in enumerate(standings, 1):
        varied = [standing.settings.get(name) for name in sweep.varied]
        varied = [json.dumps(value) if isinstance(value, dict) else value for value in varied]
        for one in standing.outcomes:
            status = "finished" if one.finished else "failed" if one.error else "unfinished"
            rows.append(
                [
                    rank,
                    one.trial.name,
                    one.trial.seed,
                    status,
                    one.score,
                    one.steps,
                    round(one.seconds, 3),
                    one.error,
                    *varied,
                ]
            )
    write_atomically(folder / TRIALS, csv_text(rows).encode())


def write_report(sweep: Sweep, standings: list[TrialRanking], folder: Path) -> None:
    """The table of trials, and once any has a score, the best settings and the plot."""
    write_trials(sweep, standings, folder)
    if standings[0].score is None:
        for name in BEST, RATES:  # an earlier sweep's
            (folder / name).unlink(missing_ok=True)
        return
    # With a name of its own, or `train` would resume the user's default run.
    best = standings[0].settings | {"name": f"{sweep.name}-{standings[0].outcomes[0].trial.key}-best"}
    heading = f"{BEST_HEADING}{len(standings)} in the sweep {sweep.name}, with a score of {standings[0].score:.4g}.\n"
    write_atomically(folder / BEST, (heading + format_settings(best)).encode())

    from a3c.plots.figures import draw_rates  # Matplotlib is slow to import

    series: dict[str, dict[float, list[float]]] = {}
    for standing in standings:
        label = describe(standing.settings, [name for name in sweep.varied if not name.startswith("learning_rate")])
        for outcome, score in zip(standing.scored, standing.scores, strict=True):
            assert outcome.learning_rate
            series.setdefault(label, {}).setdefault(outcome.learning_rate, []).append(score)
    draw_rates(series, folder / RATES, sweep.name)


def describe(settings: dict[str, Any], names: list[str]) -> str:
    return ", ".join(f"{name} {settings[name]}" for name in names if name in settings)


def _overall(outcome: Outcome) -> float:
    """The mean score over the run's steps. Of two settings that end alike, it prefers the quicker."""
    try:
        curve = read_curve(folders_of(outcome.trial).logs)
    except RunInputError:
        return -math.inf
    if not curve.steps.size:
        return -math.inf
    return float(curve.scores @ (curve.steps - [0, *curve.steps[:-1]]) / curve.steps[-1])
