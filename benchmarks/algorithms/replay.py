"""What a full replay memory of 84x84 frames takes, and the time to sample it."""

import time

import numpy as np
import psutil

from benchmarks.commands import print_row
from trainer.memory.replay_memory import Layout, ReplayMemory, Stack
from trainer.rollout import Rollout

_STEPS, _STREAMS = 25, 40


def memory(names: list[str]) -> None:
    random, process = np.random.default_rng(0), psutil.Process()
    flags, zeros = np.zeros((_STEPS, _STREAMS), bool), np.zeros((_STEPS, _STREAMS), np.float32)
    frames = {"image0": random.integers(256, size=(_STEPS + 1, _STREAMS, 84, 84, 4), dtype=np.uint8)}
    rollout = Rollout(frames, zeros[..., None], zeros, zeros, flags, flags, zeros, flags, zeros, ~flags, {}, ())
    print_row("steps", "resident GB", "median ms for a batch of 32", header=True)
    for size in 10_000, 100_000, 1_000_000:
        before = process.memory_info().rss
        ring = ReplayMemory(Layout({"image0": Stack((84, 84, 4), "uint8", 4)}, 1, True), size, _STREAMS)
        while len(ring) < size:
            ring.append(0, rollout)
        taken, times = process.memory_info().rss - before, []
        for _ in range(500):
            started = time.perf_counter()
            ring.sample(32, random, gamma=0.99, n_step=3)
            times.append(time.perf_counter() - started)
        print_row(f"{size:,}", f"{taken / 1e9:.2f}", f"{1e3 * np.median(times):.2f}")
        del ring
