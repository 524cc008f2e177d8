import itertools
import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trainer.errors import DamagedCheckpointError
from trainer.memory.delayed_returns import DelayedReturns
from trainer.memory.prefetcher import Prefetcher
from trainer.memory.replay_file import read_memory, write_memory
from trainer.memory.replay_memory import Layout, ReplayMemory, Stack
from trainer.rollout import Rollout

GAMMA, FRAMES = 0.5, 3
EVENTS = st.lists(st.sampled_from([*["on"] * 5, "life", "terminated", "truncated"]), min_size=1, max_size=40)


class Stream:
    """One environment, and a plain list of its steps. Each frame is a number that no other frame has."""

    def __init__(self, index, zeros):
        self.index, self.zeros, self.steps = index, zeros, []
        self.numbers = itertools.count(100_000 * index + 1)
        self.begin()

    def begin(self):
        frame = next(self.numbers)
        self.stack = [0 if self.zeros else frame] * (FRAMES - 1) + [frame]

    def play(self, memory, event):
        seen, after = self.stack, [*self.stack[1:], next(self.numbers)]
        ended, restarted = event in ("life", "terminated"), event in ("terminated", "truncated")
        self.steps.append({"seen": seen, "after": after, "reward": seen[-1] % 7, "ended": ended, "event": event})
        self.stack = after
        if restarted:
            self.begin()
        one = np.ones((1, 1))
        flags = (np.array([[flag]]) for flag in (ended, event == "truncated", restarted, True))
        fields = dict.fromkeys(Rollout._fields) | dict(
            zip(("terminated", "truncated", "restarted", "counted"), flags, strict=True)
        )
        fields |= {"observations": {"x": np.array([[seen], [self.stack]])}, "extras": {"final/x": np.array([[after]])}}
        return memory.append(
            self.index, Rollout(**fields | {"actions": one[None] * seen[-1], "rewards": one * (seen[-1] % 7)})
        )

    def spans(self, frame, n_step):
        """What a sample from that frame may be: of n steps, or of fewer while the later ones were still to come."""
        start = next(at for at, step in enumerate(self.steps) if step["seen"][-1] == frame)
        reward, found = 0, []
        for length, step in enumerate(self.steps[start : start + n_step], 1):
            reward += GAMMA ** (length - 1) * step["reward"]
            ending = (0, step["seen"]) if step["ended"] else (GAMMA**length, step["after"])
            found.append((self.steps[start]["seen"], reward, *ending))
            if step["event"] != "on":
                break
        return found


def make(size, count, zeros=False):
    memory = ReplayMemory(Layout({"x": Stack((FRAMES,), "float32", FRAMES)}, 1, zeros), size, count)
    return memory, [Stream(index, zeros) for index in range(count)]


def samples(memory, n_step=1, count=300, **options):
    batch = memory.sample(count, np.random.default_rng(0), gamma=GAMMA, n_step=n_step, **options)
    if batch is None:
        return {}
    rows = batch.observations["x"], batch.rewards, batch.discounts, batch.next_observations["x"]
    return dict(zip(batch.actions[:, 0].tolist(), zip(*(row.tolist() for row in rows), strict=True), strict=True))


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(st.lists(EVENTS, min_size=1, max_size=3), st.integers(8, 30), st.integers(1, 5), st.booleans())
def test_samples_are_those_of_a_plain_list(plays, ring, n_step, zeros):
    memory, streams = make(ring * len(plays), len(plays), zeros)
    expected = {}
    for stream, events in zip(streams, plays, strict=True):
        for event in [*events, "terminated"]:
            stream.play(memory, event)
        slots = [
            f for step in stream.steps for f in [step["seen"][-1], *step["after"][-1:] * (step["event"] == "truncated")]
        ]
        for step in stream.steps:
            if set(step["seen"]) <= {0, *slots[-ring:]}:
                expected[step["seen"][-1]] = stream.spans(step["seen"][-1], n_step)[-1]
    assert samples(memory, n_step, 2000) == expected


def test_samples_stay_whole_while_threads_write():
    memory, streams = make(60, 3)

    def write(stream):
        for event in np.random.default_rng(stream.index).choice(["on"] * 6 + ["terminated", "truncated"], 1500):
            stream.play(memory, event)

    threads, interval, drawn = [threading.Thread(target=write, args=(s,)) for s in streams], sys.getswitchinterval(), []
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            drawn += samples(memory, 3, 8).items()
    finally:
        sys.setswitchinterval(interval)
    assert len({frame for frame, _ in drawn}) > 60
    assert [frame for frame, span in drawn[:3000] if span not in streams[frame // 100_000].spans(frame, 3)] == []


def test_no_span_runs_past_the_newest_step_or_into_a_new_game():
    memory, (stream,) = make(50, 1)
    assert samples(memory) == {}
    for _ in range(3):
        stream.play(memory, "on")
    before = {1: ([1, 1, 1], 1 + 0.5 * 2, 0.25, [1, 2, 3]), 2: ([1, 1, 2], 2, 0.5, [1, 2, 3])}
    assert samples(memory, 5) == before
    memory.cut()
    stream.begin()
    stream.play(memory, "terminated")
    assert samples(memory, 5) == before | {5: ([5, 5, 5], 5, 0, [5, 5, 5])}


def test_a_return_goes_only_to_a_step_that_is_still_there():
    memory, (stream,) = make(4, 1)
    positions = np.ravel([stream.play(memory, "terminated") for _ in range(6)])
    memory.set_returns(np.zeros(2, int), positions[[0, 3]], np.array([10.0, 13.0]))
    batch = memory.sample(20, np.random.default_rng(0), gamma=1, n_step=1, with_returns=True)
    assert set(zip(batch.actions[:, 0], batch.returns, strict=True)) == {(7, 13)}


@pytest.mark.parametrize(("size", "count"), [(40, 2), (200, 1), (40, 4), (24, 3)])
def test_a_saved_memory_reads_back_into_any_size(tmp_path, size, count):
    memory, streams = make(40, 2)
    for stream, t in itertools.product(streams, range(33)):
        stream.play(memory, "truncated" if t % 9 == 8 else "on")
    write_memory(path := tmp_path / "memory.npz", memory)
    other, _ = make(size, count)
    read_memory(path, other)
    theirs, ours = samples(memory, 2, 2000), samples(other, 2, 2000)
    assert len(other) == min(size, 40)
    assert ours == theirs if count <= 2 else set() < ours.keys() < theirs.keys()
    assert all(span in streams[frame // 100_000].spans(frame, 2) for frame, span in ours.items())
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(DamagedCheckpointError, match="cannot read"):
        read_memory(path, other)


def test_a_million_atari_steps_fit_in_their_budget():
    assert 10**6 * Layout({"x": Stack((84, 84, 4), "uint8", 4)}, 1, True).slot_bytes < 7.1e9


def test_the_prefetcher_works_ahead_only_so_far_and_stops_when_closed(wait_for):
    numbers, drawn = itertools.count(), []
    sampler = Prefetcher(lambda: drawn.append(next(numbers)) or drawn[-1], 2)
    wait_for(lambda: len(drawn) == 3)
    assert [sampler.take(), sampler.take()] == [0, 1]
    sampler.close()
    assert len(drawn) <= 5
    assert sampler.take() is None


def test_the_prefetcher_passes_on_emptiness_and_errors():
    empty, broken = Prefetcher(lambda: None, 2), Prefetcher(lambda: 1 / 0, 2)
    assert empty.take() is None
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            broken.take()
    empty.close()
    broken.close()


def test_a_return_waits_for_its_horizon_or_the_end():
    delay = DelayedReturns(0.5, 2, 100)
    steps = [("a", 0, 1, None), ("b", 0, 2, None), ("c", 40, 4, None), ("d", 80, 8, 16)]
    assert [delay.add(*step) for step in steps] == [
        [],
        [],
        [("a", 1 + 2 / 2 + 40 / 4)],
        [("b", 2 + 4 / 2 + 80 / 4), ("d", 8 + 16 / 2), ("c", 4 + 8 / 2 + 16 / 4)],
    ]
