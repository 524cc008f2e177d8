"""Keeps one session from deciding a run's score, as any page that connects may send any reward."""

import statistics
from collections import deque

from trainer.clock import awake_seconds
from trainer.progress import RECENT_EPISODES

_HEARD_SECONDS = 60.0  # a session counts for this long after its last step
_MOST_SESSIONS = 4096
_UNCONFIRMED = -1e300  # below any target, and a number that JSON can hold

_Scores = deque[tuple[int, float]]  # each with the count of episodes before it


class SessionScoreTracker:
    def __init__(self) -> None:
        self._sessions: dict[int, tuple[float, _Scores]] = {}  # the one that was heard last comes last
        self._episodes = 0

    def heard(self, session: int, score: float | None) -> None:
        """Of a step, which may end an episode with a `score`."""
        _, scores = self._sessions.pop(session, None) or (0, deque(maxlen=RECENT_EPISODES))
        self._sessions[session] = (now := awake_seconds()), scores
        if score is not None:
            scores.append((self._episodes, score))
            self._episodes += 1
        while True:
            oldest, (heard_at, _) = next(iter(self._sessions.items()))
            if now - heard_at < _HEARD_SECONDS and len(self._sessions) <= _MOST_SESSIONS:
                return
            del self._sessions[oldest]

    def vouched_score(self) -> float:
        """The mean of the last episodes without the best of several sessions, and without the best episode."""
        sessions = [scores for _, scores in self._sessions.values() if scores]
        if sessions and len(self._sessions) > 1:
            sessions.remove(max(sessions, key=lambda scores: statistics.fmean(score for _, score in scores)))
        recent = sorted(episode for scores in sessions for episode in scores)[-RECENT_EPISODES:]
        scores = sorted(score for _, score in recent)[:-1]
        return statistics.fmean(scores) if scores else _UNCONFIRMED
