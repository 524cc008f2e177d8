"""Decides what a run scores, and whether it has reached its target."""

import statistics
from collections.abc import Hashable, Iterable

from trainer.episode_order import EpisodeReorderBuffer
from trainer.progress import RECENT_EPISODES, Progress

_MORE_EPISODES, _MOST_EPISODES = 10, 100  # each retry asks for more, or luck would pass one in the end


class TargetScoreMonitor:
    """For one call to `train`.

    Past episodes were played by past weights. So once they meet the target, learning is `paused`, and new episodes
    must meet it too. If they fail, the run learns for at least as many steps as they took before it tries again.
    """

    def __init__(self, progress: Progress, target: float | None) -> None:
        self._progress, self._target, self._order = progress, target, EpisodeReorderBuffer()
        self.paused = False
        self._needed, self._step, self._first = RECENT_EPISODES, 0, 0  # the step of this pause, or of the next at best
        self._scores: list[float] = []

    def report(
        self, players: Iterable[Hashable], endings: Iterable[tuple[Hashable, float]], gone: Iterable[Hashable] = ()
    ) -> None:
        """As `StartOrder.report`, after the steps have been added to the progress."""
        progress, due = self._progress, self._order.report(players, endings, gone)
        progress.fair_scores.extend(score for _, score in due)
        if not due or self._target is None:
            return
        if self.paused:
            self._scores += [score for number, score in due if number >= self._first]
            if len(self._scores) >= self._needed:
                self._judge(self._target)
        elif progress.step >= self._step and progress.has_full_window and (progress.trusted_score or 0) >= self._target:
            self.paused, self._step, self._first, self._scores = True, progress.step, self._order.begun, []

    def _judge(self, target: float) -> None:
        progress = self._progress
        if progress.confirm(statistics.fmean(self._scores), target):
            return
        self.paused, self._step = False, 2 * progress.step - self._step
        self._needed = min(self._needed + _MORE_EPISODES, _MOST_EPISODES)
