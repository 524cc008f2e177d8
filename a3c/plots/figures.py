"""Draws curves, and a sweep's scores, into a PNG or SVG file."""

import contextlib
import math
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from a3c.plots.groups import Group
from a3c.plots.quantities import OF_EPISODES
from a3c.plots.seeds import interquartile_mean, interval
from trainer.progress import RECENT_EPISODES
from trainer.system.atomic import replacing

_POINTS = 1000
_STYLE: Any = {
    "text.parse_math": False,  # a name is text, whatever signs it holds
    "svg.fonttype": "none",
    "axes.grid": True,
    "grid.alpha": 0.3,
}

Line = tuple[np.ndarray, np.ndarray]  # x, rising, and y


class Band(NamedTuple):
    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def band(lines: list[Line]) -> Band | None:
    """Only where every line has a value: a mean of those that are left would jump as each one ends."""
    start, end = max(x[0] for x, _ in lines), min(x[-1] for x, _ in lines)
    if start >= end:
        return None
    grid = np.linspace(start, end, _POINTS)
    values = np.array([np.interp(grid, *line) for line in lines])
    return Band(grid, interquartile_mean(values), *interval(values))


def draw_curves(
    groups: list[Group], path: Path, *, by_time: bool, window: int | None = None, quantity: str = "score"
) -> None:
    """A panel for each environment."""
    window = window or (RECENT_EPISODES if quantity in OF_EPISODES else 1)
    label = quantity + f", mean of {window} {'episodes' if quantity in OF_EPISODES else 'values'}" * (window > 1)
    panels = {group.panel: [other for other in groups if other.panel == group.panel] for group in groups}
    columns = 2 if len(panels) > 1 else 1
    rows = math.ceil(len(panels) / columns) or 1
    with _figure(path, columns, rows, max(map(len, panels.values()), default=0)) as figure:
        for place, (title, own) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, columns, place, title=title, ylabel=label)
            longest = max(curve.seconds[-1] for group in own for curve in group.curves)
            unit, size = ("hours", 3600) if longest > 10_800 else ("minutes", 60) if longest > 180 else ("seconds", 1)
            axes.set_xlabel(f"{unit} of training" if by_time else "steps")
            if not by_time:
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            handles = []
            for number, group in enumerate(own):
                curves = [curve.smoothed(window) for curve in group.curves]
                lines = [(curve.seconds / size if by_time else curve.steps, curve.scores) for curve in curves]
                handles.append(_draw_group(axes, lines, _look(number)))
            _legend(axes, handles, [group.label for group in own])


def draw_rates(series: dict[str, dict[float, list[float]]], path: Path, title: str) -> None:
    """For each label and learning rate, the seeds' scores. Each is a dot, and a line joins their means."""
    with _figure(path, 1, 1, len(series)) as figure:
        axes = figure.add_subplot(title=title, xscale="log", xlabel="learning rate", ylabel="final score")
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:g}")
        rates = [rate for scores in series.values() for rate in scores]
        axes.xaxis.set_minor_formatter(
            lambda x, _: f"{x:g}" if max(rates) < 200 * min(rates) and f"{x:e}"[0] in "25" else ""
        )
        handles = []
        for number, scores in enumerate(series.values()):
            look, own = _look(number), sorted(scores)
            x, y = np.array([(rate, score) for rate in own for score in scores[rate]]).T
            axes.scatter(x, y, color=look["color"], alpha=0.5, s=18)
            handles += axes.plot(own, [np.mean(scores[rate]) for rate in own], marker="_", **look)
        if any(series):
            _legend(axes, handles, list(series))


def _draw_group(axes: Any, lines: list[Line], look: dict[str, Any]) -> Any:
    """Returns the line for the legend. Beyond their band, seeds go on as thin lines."""
    shared = band(lines) if len(lines) > 1 else None
    for x, y in lines:
        for part in [x >= x[0]] if shared is None else [x <= shared.x[0], x >= shared.x[-1]]:
            picks = np.flatnonzero(part)
            picks = picks[np.linspace(0, len(picks) - 1, min(len(picks), _POINTS)).astype(int)]
            width, marker = 1.5 if shared is None else 0.6, "o" if len(x) == 1 else ""
            (handle,) = axes.plot(x[picks], y[picks], linewidth=width, marker=marker, **look)
    if shared is not None:
        axes.fill_between(shared.x, shared.low, shared.high, color=look["color"], alpha=0.2, linewidth=0)
        (handle,) = axes.plot(shared.x, shared.mean, linewidth=1.5, **look)
    return handle


def _look(number: int) -> dict[str, Any]:
    return {"color": f"C{number % 10}", "linestyle": ("-", "--", ":", "-.")[number // 10 % 4]}


def _legend(axes: Any, handles: list[Any], labels: list[str]) -> None:
    wrapped = [textwrap.fill(label, 90) for label in labels]
    axes.legend(handles, wrapped, loc="upper left", bbox_to_anchor=(0, -0.16), frameon=False, fontsize="small")


@contextlib.contextmanager
def _figure(path: Path, columns: int, rows: int, labels: int) -> Iterator[Figure]:
    """The legends hang below the panels, and the picture grows to hold them."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(7.5 * columns, 4 * rows + (1 + 0.2 * labels) * (rows - 1)))
        figure.subplots_adjust(hspace=0.4 + 0.06 * labels)
        yield figure
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower(), dpi=110, bbox_inches="tight")
