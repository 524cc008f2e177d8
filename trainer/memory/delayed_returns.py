"""Returns that reach beyond a rollout."""

from collections import deque


class DelayedReturns[Note]:
    """Holds one environment's steps until `horizon` rewards have followed, or the episode has ended."""

    def __init__(self, gamma: float, horizon: float, longest: int) -> None:
        """Of an episode with more than `longest` steps, the first get no return."""
        self._gamma, self._horizon = gamma, horizon
        self._waiting: deque[tuple[Note, float]] = deque(maxlen=longest)

    def add(self, note: Note, value: float, reward: float, final_value: float | None) -> list[tuple[Note, float]]:
        """The steps that now have their return. `value` is this step's; `final_value`, if the episode ends with it,
        that of what follows."""
        done = []
        if len(self._waiting) >= self._horizon:
            for _, earlier in reversed(self._waiting):
                value = earlier + self._gamma * value
            done.append((self._waiting.popleft()[0], value))
        self._waiting.append((note, reward))
        while final_value is not None and self._waiting:
            note, reward = self._waiting.pop()
            final_value = reward + self._gamma * final_value
            done.append((note, final_value))
        return done
