"""From stored trials to the table, the interquartile mean and the plot."""

import json
import statistics
from pathlib import Path
from typing import Any

import numpy as np

from a3c.plots.figures import draw_curves
from a3c.plots.groups import Group
from a3c.plots.seeds import interquartile_mean, interval
from benchmarks.commands import print_row
from benchmarks.speed.bench import as_curve
from game.human_scores import human_normalized
from game.sources.lookup import find_env
from trainer.storage.curve import Curve

Results = dict[str, list[dict[str, Any]]]  # for each game, its seeds


def read_results(folder: Path, budget: float) -> Results:
    results: Results = {}
    for path in sorted(folder.glob(f"*-{budget:g}T-seed*.json")):
        result = json.loads(path.read_text())
        results.setdefault(result["game"], []).append(result)
    return results


def print_table(results: Results) -> None:
    print_row("game", "T, s", "steps", "score of each seed", "human-normalised", "peak MB", header=True)
    games = []
    for game, seeds in results.items():
        scores = [statistics.fmean(seed["scores"]) for seed in seeds]
        games.append([_normalised(game, score) for score in scores])
        print_row(
            game,
            f"{statistics.fmean(seed['unit_seconds'] for seed in seeds):.0f}",
            f"{statistics.fmean(seed['steps'] for seed in seeds):,.0f}",
            ", ".join(f"{score:,.1f}" for score in scores),
            f"{statistics.fmean(games[-1]):.2f}",
            max(seed["megabytes"] for seed in seeds),
        )
    text = f"\nInterquartile mean of {sum(map(len, games))} runs: {interquartile_mean(np.concatenate(games)):.3f}"
    if min(map(len, games)) > 1:
        text += ", 95% interval {:.3f} to {:.3f}".format(*interval(*map(np.array, games)))
    print(text)


def draw(labelled: dict[str, Results], path: Path) -> None:
    """Each trial's clock is scaled to its game's mean T, so that a faster machine does not look like a better agent."""
    trials = [seed for results in labelled.values() for seeds in results.values() for seed in seeds]

    def scaled(seed: dict[str, Any]) -> Curve:
        unit = statistics.fmean(other["unit_seconds"] for other in trials if other["game"] == seed["game"])
        curve = as_curve(seed["curve"])
        return Curve(steps=curve.steps, seconds=curve.seconds * unit / seed["unit_seconds"], scores=curve.scores)

    groups = [
        Group(game, label, curves)
        for label, results in labelled.items()
        for game, seeds in results.items()
        if (curves := [scaled(seed) for seed in seeds if seed["curve"]])
    ]
    draw_curves(groups, path, by_time=True)


def _normalised(game: str, score: float) -> float:
    spec = find_env(f"ALE/{game}-v5", {}).atari
    share = human_normalized(spec.kwargs["game"], score) if spec else None
    if share is None:
        raise ValueError(f"{game} has no published human score")
    return share
