"""A run's curve for its page, read from its log."""

import contextlib
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from trainer.errors import RunInputError
from trainer.storage.curve import read_curve

_POINTS = 200
_TIME_SHARE = 0.02  # a long log is slow to read, so it is read the more seldom


class RunCurve:
    def __init__(self, places: Sequence[Path]) -> None:
        """The log is in the first of these folders that has one."""
        self._places, self._due = places, 0.0
        self._points: list[list[float]] = []

    def points(self) -> list[list[float]]:
        """Steps, each with the mean score there."""
        if (started := time.monotonic()) >= self._due:
            for folder in self._places:
                with contextlib.suppress(RunInputError):
                    steps, _, scores = read_curve(folder).smoothed()
                    picks = np.linspace(0, len(steps) - 1, min(len(steps), _POINTS)).astype(int)
                    self._points = np.column_stack([steps, scores])[picks].tolist()
                    break
            self._due = started + (time.monotonic() - started) / _TIME_SHARE
        return self._points
