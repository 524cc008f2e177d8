"""Score against wall time, for each game and contender."""

from pathlib import Path

from a3c.plots.figures import draw_curves
from a3c.plots.groups import Group
from benchmarks.speed.bench import Rows, as_curve
from benchmarks.speed.contenders import CONTENDERS


def plot_curves(curves: dict[str, list[tuple[str, Rows]]], path: Path) -> None:
    groups = []
    for env, runs in curves.items():
        for name, contender in CONTENDERS.items():
            if own := [as_curve(rows) for who, rows in runs if who == name and rows]:
                groups.append(Group(env, contender.label + f" ({len(own)} seeds)" * (len(own) > 1), own))
    draw_curves(groups, path, by_time=True)
