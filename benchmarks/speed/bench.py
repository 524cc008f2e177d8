"""What was asked for, what has been measured, and the report as it grows."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.commands import table_row
from trainer.storage.curve import Curve

Rows = list[tuple[int, float, float]]  # the step, the seconds and the score of each episode, as JSON holds them


def as_curve(rows: Rows) -> Curve:
    return Curve(*np.array(rows, float).reshape(-1, 3).T)


@dataclass
class Bench:
    folder: Path
    contenders: list[str]
    games: list[str]
    seeds: list[int] | None
    time_scale: float
    resume: bool

    def __post_init__(self) -> None:
        self.curves: defaultdict[str, list[tuple[str, Rows]]] = defaultdict(list)  # by environment, with a contender
        self._measured: set[Path] = set()
        (self.folder / "measured").mkdir(parents=True, exist_ok=True)
        self._report = self.folder / "report.md"
        self._report.write_text("")

    def once(self, name: str, measure: Callable[[], Any]) -> Any:
        """Each result is stored as JSON, for later sections and for `--resume`."""
        path = self.folder / "measured" / f"{name}-x{self.time_scale:g}.json"
        if path not in self._measured and not (self.resume and path.exists()):
            path.write_text(json.dumps(measure()))
            self._measured.add(path)
        return json.loads(path.read_text())

    def among(self, *names: str) -> list[str]:
        return [name for name in names if name in self.contenders]

    def print_message(self, text: str) -> None:
        print(text, flush=True)
        with self._report.open("a") as report:
            print(text, file=report)

    def table(self, title: str, *columns: str) -> None:
        self.print_message(f"\n## {title}\n\n{table_row(*columns, header=True)}")

    def row(self, *cells: object) -> None:
        self.print_message(table_row(*cells))
