"""The replay memory: a ring for each environment, which holds each frame once."""

import math
import threading
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trainer.rollout import Array, Rollout

_TRIES = 8
_FIELDS = {
    "rewards": "float32",
    "terminated": "bool",
    "played": "bool",  # false for a slot that only holds the last observation of a truncated episode
    "age": "uint8",  # how many earlier frames of its episode its stack has
    "returns": "float32",  # NaN until known
}


class Stack(NamedTuple):
    """A part of an observation, whose last axis holds `frames` frames, oldest first."""

    shape: tuple[int, ...]
    dtype: str
    frames: int

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return *self.shape[:-1], self.shape[-1] // self.frames


class Layout(NamedTuple):
    parts: dict[str, Stack]
    choices: int  # in an action
    pads_with_zeros: bool  # before an episode's first frame; or else that frame repeats
    action_dtype: str = "int32"

    def arrays(self) -> dict[str, tuple[tuple[int, ...], str]]:
        """The shape and type of what a slot holds."""
        frames = {f"frames/{name}": (part.frame_shape, part.dtype) for name, part in self.parts.items()}
        fields = {name: ((), kind) for name, kind in _FIELDS.items()}
        return frames | {"actions": ((self.choices,), self.action_dtype)} | fields

    @property
    def slot_bytes(self) -> int:
        return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in self.arrays().values())

    def blank_batch(self, count: int) -> Transitions:
        seen = {name: np.ones((count, *part.shape), part.dtype) for name, part in self.parts.items()}
        zeros, actions = np.zeros(count, np.float32), np.zeros((count, self.choices), self.action_dtype)
        return Transitions(seen, actions, zeros, zeros, seen, zeros, np.zeros(count, bool))


class Transitions(NamedTuple):
    """N spans of up to n steps. A span stops at the end of an episode, and at the newest observation."""

    observations: dict[str, Array]  # [N, ...]
    actions: Array  # [N, D]
    rewards: Array  # [N]: the span's discounted sum
    discounts: Array  # [N]: gamma to the power of its length, or 0 if it ends in a termination
    next_observations: dict[str, Array]  # [N, ...]: where it ends; after a termination, its last step's own
    returns: Array  # [N]: what `set_returns` gave, or 0
    has_return: Array  # [N]


class ReplayMemory:
    """Safe from any thread. A position counts all the slots that its stream has ever been given."""

    def __init__(self, layout: Layout, size: int, streams: int) -> None:
        self.layout, self.streams, self.ring = layout, streams, math.ceil(size / streams)
        self._arrays = {
            name: np.zeros((streams, self.ring, *shape), dtype) for name, (shape, dtype) in layout.arrays().items()
        }
        self._heads = np.zeros(streams, np.int64)
        self._ages = np.zeros(streams, np.uint8)  # of each stream's next slot
        self._oldest_age = max(part.frames for part in layout.parts.values()) - 1
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return int(np.minimum(self._heads, self.ring).sum())

    def append(self, first_stream: int, rollout: Rollout) -> np.ndarray:
        """Each column continues a stream. Returns the steps' positions [T, B].

        The rollout's extras hold, as "final/PART", the true last observation of each truncated step.
        """
        streams = first_stream + np.arange(rollout.rewards.shape[1])
        positions = np.empty(rollout.rewards.shape, np.int64)
        with self._lock:
            for t, (truncated, restarted) in enumerate(zip(rollout.truncated, rollout.restarted, strict=True)):
                positions[t] = self._heads[streams]
                step = {"actions": rollout.actions[t], "rewards": rollout.rewards[t], "played": rollout.counted[t]}
                seen = {name: part[t] for name, part in rollout.observations.items()}
                self._write(streams, seen, step | {"terminated": rollout.terminated[t]})
                if truncated.any():
                    last = {name: rollout.extras[f"final/{name}"][t, truncated] for name in seen}
                    self._write(streams[truncated], last, {"played": False, "terminated": False})
                self._ages[streams[restarted]] = 0
        return positions

    def set_returns(self, streams: np.ndarray, positions: np.ndarray, returns: np.ndarray) -> None:
        with self._lock:
            kept = positions >= self._heads[streams] - self.ring
            self._arrays["returns"][streams[kept], positions[kept] % self.ring] = returns[kept]

    def cut(self) -> None:
        """Ends the episodes under way, at their newest observation: what comes next is from new games."""
        with self._lock:
            newest = np.arange(self.streams), (self._heads - 1) % self.ring
            self._arrays["played"][newest] &= self._arrays["terminated"][newest]
            self._ages[:] = 0

    def sample(
        self, count: int, random: np.random.Generator, *, gamma: float, n_step: int, with_returns: bool = False
    ) -> Transitions | None:
        """Uniformly, or None if too few steps can be used yet. `with_returns` takes only those that have one."""
        with self._lock:
            if (picks := self._pick(count, random, with_returns)) is None:
                return None
            streams, first = picks
            rewards, discounts, last = self._spans(streams, first, gamma, n_step)
            frames = self._frames(streams, first), self._frames(streams, last)
            actions, returns = (self._read(name, streams, first) for name in ("actions", "returns"))
        seen, seen_next = ({name: _stacked(part) for name, part in side.items()} for side in frames)
        return Transitions(seen, actions, rewards, discounts, seen_next, np.nan_to_num(returns), ~np.isnan(returns))

    def read_stream(self, stream: int) -> dict[str, np.ndarray]:
        """Oldest first."""
        with self._lock:
            head = self._heads[stream]
            places = np.arange(max(head - self.ring, 0), head) % self.ring
            return {name: array[stream, places] for name, array in self._arrays.items()}

    def extend_stream(self, stream: int, arrays: Mapping[str, np.ndarray]) -> None:
        """Appends at most a ring of what `read_stream` gave. The steps at its two ends may lack their neighbours."""
        size, kept = len(arrays["age"]), dict(arrays)
        kept["played"] = kept["played"] & (kept["age"] <= np.arange(size))
        kept["played"][-1:] &= kept["terminated"][-1:]
        with self._lock:
            places = (self._heads[stream] + np.arange(size)) % self.ring
            for name, array in self._arrays.items():
                array[stream, places] = kept[name]
            self._heads[stream] += size

    def _write(self, streams: np.ndarray, seen: dict[str, np.ndarray], step: dict[str, Array]) -> None:
        slots = streams, self._heads[streams] % self.ring
        for name, part in self.layout.parts.items():
            self._arrays[f"frames/{name}"][slots] = seen[name][..., -part.frame_shape[-1] :]
        for name, value in (step | {"age": self._ages[streams], "returns": np.nan}).items():
            self._arrays[name][slots] = value
        self._heads[streams] += 1
        self._ages[streams] = np.minimum(self._ages[streams] + 1, self._oldest_age)

    def _read(self, name: str, streams: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return self._arrays[name][streams, positions % self.ring]

    def _is_whole(self, streams: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Whether a step was played here, and what followed it is known."""
        followed = (positions + 1 < self._heads[streams]) | self._read("terminated", streams, positions)
        return self._read("played", streams, positions) & followed

    def _pick(self, count: int, random: np.random.Generator, with_returns: bool) -> np.ndarray | None:
        """Streams and positions [2, count], by drawing slots and rejecting those that cannot be used."""
        sizes = np.minimum(self._heads, self.ring)
        ends, picks = np.cumsum(sizes), np.empty((2, 0), np.int64)
        for _ in range(_TRIES if ends[-1] else 0):
            slots = random.integers(ends[-1], size=2 * count + 32)
            streams = np.searchsorted(ends, slots, side="right")
            behind = ends[streams] - slots  # 1 for the newest
            positions = self._heads[streams] - behind
            usable = self._is_whole(streams, positions) & (
                behind + self._read("age", streams, positions) <= sizes[streams]
            )
            if with_returns:
                usable &= ~np.isnan(self._read("returns", streams, positions))
            picks = np.hstack([picks, np.stack([streams, positions])[:, usable]])
            if picks.shape[1] >= count:
                return picks[:, :count]
        return None

    def _spans(
        self, streams: np.ndarray, first: np.ndarray, gamma: float, n_step: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rewards, discounts = np.zeros(len(first), np.float32), np.ones(len(first), np.float32)
        last, going = first.copy(), np.ones(len(first), bool)
        for _ in range(n_step):
            rewards += going * discounts * self._read("rewards", streams, last)
            ended = going & self._read("terminated", streams, last)
            going &= ~ended
            discounts[going] *= gamma
            discounts[ended] = 0
            last += going
            going &= self._is_whole(streams, last)
        return rewards, discounts, last

    def _frames(self, streams: np.ndarray, positions: np.ndarray) -> dict[str, np.ndarray]:
        """[frames, N, ...] for each part."""
        ages, found = self._read("age", streams, positions), {}
        for name, part in self.layout.parts.items():
            back = np.arange(part.frames)[::-1, None]
            found[name] = self._read(f"frames/{name}", streams, positions - np.minimum(back, ages))
            if self.layout.pads_with_zeros:
                found[name][back > ages] = 0
        return found


def _stacked(frames: np.ndarray) -> np.ndarray:
    """[frames, N, ..., C] to [N, ..., frames x C]."""
    if len(frames) == 1:
        return frames[0]
    stacks = np.empty((*frames.shape[1:-1], len(frames), frames.shape[-1]), frames.dtype)
    for index, frame in enumerate(frames):  # several times faster than a transpose
        stacks[..., index, :] = frame
    return stacks.reshape(*frames.shape[1:-1], -1)
