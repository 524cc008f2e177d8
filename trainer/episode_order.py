"""Puts episodes back into the order in which they began.

Of many episodes that are played side by side the short ones end first, so the last to end are no fair sample.
The last to have begun are one, once all that began before them have ended.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from trainer.clock import awake_seconds

_SILENT_SECONDS, _SILENT_REPORTS = 10.0, 100  # after both, a player is taken to be gone
_MOST_WAITING = 50_000  # behind an episode that does not end


@dataclass(slots=True)
class _Begun:
    number: int
    player: Hashable
    heard: tuple[float, int]  # when, and in which report
    score: float | None = None


class EpisodeReorderBuffer:
    """A player is one environment, or one session."""

    def __init__(self) -> None:
        self.begun = 0
        self._now = 0.0, 0
        self._playing: dict[Hashable, _Begun] = {}
        self._line: deque[_Begun] = deque()

    def report(
        self, players: Iterable[Hashable], endings: Iterable[tuple[Hashable, float]], gone: Iterable[Hashable] = ()
    ) -> list[tuple[int, float]]:
        """Takes who has played, and their scores as they came. Returns those whose turn it is, with their numbers."""
        self._now = awake_seconds(), self._now[1] + 1
        for player in players:
            (self._playing.get(player) or self._begin(player)).heard = self._now
        for player, score in endings:
            (self._playing.get(player) or self._begin(player)).score = score
            self._begin(player)
        for player in gone:
            self._playing.pop(player, None)
        return list(self._due())

    def _begin(self, player: Hashable) -> _Begun:
        self._playing[player] = episode = _Begun(self.begun, player, self._now)
        self._line.append(episode)
        self.begun += 1
        return episode

    def _due(self) -> Iterator[tuple[int, float]]:
        while self._line:
            first = self._line[0]
            if first.score is not None:
                yield first.number, first.score
            elif self._playing.get(first.player) is first:
                seconds, reports = (now - then for now, then in zip(self._now, first.heard, strict=True))
                if (seconds < _SILENT_SECONDS or reports < _SILENT_REPORTS) and len(self._line) <= _MOST_WAITING:
                    return
                del self._playing[first.player]
            self._line.popleft()
