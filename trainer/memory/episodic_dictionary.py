"""Keys and values with nearest-neighbour lookup, in-place updates and least-recently-used eviction."""

import threading
from collections import deque
from typing import NamedTuple

import numpy as np

_EVICTION_LIST = 256  # entries found in one search for the least recently used


class Neighbours(NamedTuple):
    places: np.ndarray  # [N, count], in no order; -1 for padding
    keys: np.ndarray  # [N, count, size]
    values: np.ndarray  # [N, count]
    present: np.ndarray  # [N, count]: 1, or 0 for padding while there are fewer entries


def dictionary_bytes(capacity: int, key_size: int) -> int:
    return capacity * (4 * key_size + 130)  # most of the rest is the index of states


class EpisodicDictionary:
    """Safe from any thread."""

    def __init__(self, capacity: int, key_size: int) -> None:
        self._keys = np.zeros((capacity, key_size), np.float32)
        self._squares, self._values = np.zeros((2, capacity), np.float32)
        self._states, self._used = np.zeros((2, capacity), np.int64)
        self._places: dict[int, int] = {}  # by state
        self._oldest: deque[tuple[int, int]] = deque()  # places, each with its time of use when it was listed
        self._clock = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._places)

    def nearest(self, queries: np.ndarray, count: int) -> Neighbours:
        """queries: [N, size]. An exact search. What it finds counts as used."""
        with self._lock:
            size = len(self)
            places, present = np.full((len(queries), count), -1), np.zeros((len(queries), count), np.float32)
            present[:, :size] = 1
            if size > count:
                distances = (-2 * queries) @ self._keys[:size].T  # less each query's own square, which ranks nothing
                distances += self._squares[:size]
                places[:] = np.argpartition(distances, count - 1)[:, :count]
            else:
                places[:, :size] = np.arange(size)
            self._clock += 1
            self._used[places[:, :size]] = self._clock
            return Neighbours(places, self._keys[places], self._values[places], present)

    def write(self, state: int, key: np.ndarray, value: float, rate: float) -> None:
        """A known state takes the new key, and its value moves by `rate` towards `value`."""
        with self._lock:
            if (place := self._places.get(state)) is not None:
                value = self._values[place] + rate * (value - self._values[place])
            else:
                place = len(self) if len(self) < len(self._keys) else self._evict()
                self._places[state], self._states[place] = place, state
            self._clock += 1
            self._keys[place], self._squares[place], self._values[place] = key, key @ key, value
            self._used[place] = self._clock

    def descend(self, places: np.ndarray, key_steps: np.ndarray, value_steps: np.ndarray) -> None:
        """Subtracts from each entry the mean of its steps: their sum would overshoot for one that many share."""
        real = places >= 0
        entries, which, repeats = np.unique(places[real], return_inverse=True, return_counts=True)
        if not len(entries):
            return
        steps = np.column_stack([key_steps[real], value_steps[real]])
        starts = np.cumsum(repeats) - repeats
        means = np.add.reduceat(steps[np.argsort(which)], starts) / repeats[:, None]
        with self._lock:
            self._keys[entries] -= means[:, :-1]
            self._values[entries] -= means[:, -1]
            self._squares[entries] = np.square(self._keys[entries]).sum(1)

    def state(self) -> dict[str, np.ndarray]:
        with self._lock:
            arrays: dict[str, np.ndarray] = {
                "keys": self._keys,
                "values": self._values,
                "states": self._states,
                "used": self._used,
            }
            return {name: array[: len(self)].copy() for name, array in arrays.items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """A smaller dictionary keeps what was used last."""
        kept = np.sort(np.argsort(state["used"])[-len(self._keys) :])
        size = len(kept)
        with self._lock:
            self._keys[:size], self._values[:size] = state["keys"][kept], state["values"][kept]
            self._states[:size], self._used[:size] = state["states"][kept], state["used"][kept]
            self._squares[:size] = np.square(self._keys[:size]).sum(1)
            self._places = dict(zip(self._states[:size].tolist(), range(size), strict=True))
            self._clock = int(self._used[:size].max(initial=0))
            self._oldest.clear()

    def _evict(self) -> int:
        while True:
            if not self._oldest:
                places = np.argpartition(self._used, min(_EVICTION_LIST, len(self._used) - 1))[:_EVICTION_LIST]
                places = places[np.argsort(self._used[places])]
                self._oldest.extend(zip(places.tolist(), self._used[places].tolist(), strict=True))
            place, used = self._oldest.popleft()
            if self._used[place] == used:
                del self._places[int(self._states[place])]
                return place
