"""A run's scores over its steps and its time, as its log has them."""

import contextlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trainer.errors import RunInputError
from trainer.progress import RECENT_EPISODES
from trainer.storage.csv_log import waiting_path
from trainer.storage.csv_table import read_rows, with_plain_numbers

EPISODES = "episodes.csv"
EVALUATIONS = "evaluations.csv"


class Curve(NamedTuple):
    """One entry for each episode. Resumed parts go on where the part before ended."""

    steps: np.ndarray
    seconds: np.ndarray
    scores: np.ndarray

    def smoothed(self, window: int = RECENT_EPISODES) -> Curve:
        """Each score becomes the mean of the last `window`, from the first full one on. Fewer give one point."""
        window, sums = max(min(window, len(self.scores)), 1), np.concatenate([[0], np.cumsum(self.scores)])
        return Curve(self.steps[window - 1 :], self.seconds[window - 1 :], (sums[window:] - sums[:-window]) / window)


def read_curve(folder: Path, file: str = EPISODES, column: str = "score") -> Curve:
    """From a run's log folder. The run may be training, and a spreadsheet may have saved the file."""
    path, columns, rows = folder / file, ("step", "seconds", column), []
    try:
        with contextlib.suppress(FileNotFoundError):
            rows = _read_numbers(waiting_path(path), columns)
        waiting = set(rows)
        rows += [row for row in _read_numbers(path, columns) if row not in waiting]
    except OSError as error:
        raise RunInputError(f"cannot read {path}: {error.strerror}") from error
    table = np.array(rows, float).reshape(-1, 3)
    return Curve(*table[np.argsort(table[:, 0], kind="stable")].T)


def _read_numbers(path: Path, columns: tuple[str, ...]) -> list[tuple[str, ...]]:
    rows = with_plain_numbers(path, read_rows(path, path.read_bytes(), columns), columns)
    return [tuple(row.cells) for row in rows]
