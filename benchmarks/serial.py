"""The part of an Atari step that only one thread can do at a time, and the ceiling that it puts on many cores."""

import argparse
import functools
import threading
import time
from collections import Counter
from typing import Any
from unittest import mock

import numpy as np
import psutil
import tensorflow as tf
from ale_py.vector_env import AtariVectorEnv
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from a3c import A3CTrainer
from a3c.launch.run_spec import settle
from benchmarks.commands import FOLDERS, print_row, run
from benchmarks.speed.emulator import PONG
from benchmarks.stopwatch import timed
from trainer.compute import direct_call

_PRESET = vars(settle(PONG, {}).config)
_LIKE_ATARI = {name: _PRESET[name] for name in ("t_max", "replays", "replay_window")}
_STEPS = 120  # for which calls and copies are given


class Sleepers(VectorEnv[Any, Any, Any]):
    """Stands for a core that emulates: it takes as long, and needs neither the GIL nor a processor."""

    def __init__(self, seconds: float) -> None:
        self.num_envs, self._seconds = _PRESET["envs_per_thread"], seconds
        self.single_observation_space, self.single_action_space = spaces.Box(-1, 1, (4,)), spaces.Discrete(6)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._seen, self._never = self.observation_space.sample(), np.zeros(self.num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._seen, {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        time.sleep(self._seconds * self.num_envs)
        return self._seen, actions == 0, self._never, self._never, {}


class _TimedLock:
    def __init__(self, lock: Any, sums: Counter[str]) -> None:
        self._lock, self._sums = lock, sums

    def __enter__(self) -> None:
        self._lock.acquire()
        self._taken = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self._sums["lock"] += time.perf_counter() - self._taken  # type: ignore[assignment]
        self._lock.release()


def transfers(minutes: float) -> dict[str, float]:
    """For each step of Pong, with the second logical CPU standing for a GPU."""
    trainer, sums = A3CTrainer(PONG, device="cpu:1", steps=_PRESET["steps"], minutes=minutes, **FOLDERS), Counter[str]()

    def calling(self: Any, values: Any, *rest: Any, original: Any = direct_call.DirectCall.__call__) -> Any:
        sums.update(calls=1, uploads=sum(not tf.is_tensor(value) for value in values))
        return original(self, values, *rest)

    def counting(original: Any, name: str, of_tensors: bool) -> Any:
        def convert(value: Any, *rest: Any, **options: Any) -> Any:
            if threading.current_thread() is not threading.main_thread():  # which writes the checkpoints
                sums[name] += tf.is_tensor(value) == of_tensors
            return original(value, *rest, **options)

        return convert

    with (
        mock.patch.object(direct_call.DirectCall, "__call__", calling),
        mock.patch.object(tf, "identity", counting(tf.identity, "uploads", False)),
        mock.patch.object(np, "array", counting(np.array, "downloads", True)),
        mock.patch.object(np, "asarray", counting(np.asarray, "downloads", True)),
    ):
        steps = trainer.train().steps
    return {name: total / steps for name, total in sums.items()}


def one_thread(env: Any, game: type, minutes: float, **settings: Any) -> dict[str, float]:
    """For each step. Whatever is not the game or the network is taken to hold the GIL."""
    trainer = A3CTrainer(env, threads=1, minutes=minutes, **settings, **FOLDERS)
    sums: Any = Counter()
    optimizer = trainer._run.server.optimizer
    with (
        timed(game, "step", sums, lambda _: "game"),
        timed(direct_call.pywrap_tfe, "TFE_Py_Execute", sums, lambda _: "network"),
        mock.patch.object(optimizer, "lock", _TimedLock(optimizer.lock, sums)),
    ):
        result = trainer.train()
    totals = {**sums, "gil": result.seconds - sums["game"] - sums["network"], "all": result.seconds}
    return {name: total / result.steps for name, total in totals.items()}


def predicted(costs: dict[str, float], cores: float) -> float:
    """Steps a second: what the cores can do, until the GIL or the optimizer's lock is never free."""
    return min(cores / costs["all"], 1 / max(costs["gil"], costs["lock"]))


def _rate_on(cores: int, minutes: float) -> float:
    allowed = (process := psutil.Process()).cpu_affinity()
    process.cpu_affinity(allowed[:cores])  # the run inherits it
    try:
        return run(f"train --env {PONG} --minutes {minutes} --name serial --fresh").result["steps_per_second"]
    finally:
        process.cpu_affinity(allowed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="for each run")
    parser.add_argument("--sleepers", nargs="+", type=int, default=[8, 16, 64], help="the cores that they stand for")
    options = parser.parse_args()
    minutes = options.seconds / 60

    (processor,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(processor, [tf.config.LogicalDeviceConfiguration()] * 2)
    pong = one_thread(PONG, AtariVectorEnv, minutes)
    sleepers = functools.partial(Sleepers, pong["game"])
    small = one_thread(sleepers, Sleepers, minutes, **_LIKE_ATARI)
    times = "all", "game", "network", "gil", "lock"
    print_row("", *(f"{part}, us" for part in times), "ceiling", header=True)
    for name, costs in ("Pong", pong), ("sleepers", small):
        cells = [f"{1e6 * costs[part]:,.0f}" for part in times]
        print_row(name, *cells, f"{predicted(costs, np.inf) * costs['all']:.1f}x")
    print(f"\nIn {_STEPS} steps:", ", ".join(f"{_STEPS * n:.1f} {name}" for name, n in transfers(minutes).items()))

    print_row("", "predicted steps/s", "measured", "share of the sleepers' own rate", header=True)
    for cores in 1, 2:
        print_row(f"Pong on {cores}", f"{predicted(pong, cores):,.0f}", f"{_rate_on(cores, minutes):,.0f}", "")
    for cores in options.sleepers:
        rate = A3CTrainer(sleepers, threads=cores, minutes=minutes, **_LIKE_ATARI, **FOLDERS).train().steps_per_second
        print_row(
            f"{cores} sleepers", f"{predicted(small, cores):,.0f}", f"{rate:,.0f}", f"{rate * pong['game'] / cores:.2f}"
        )


if __name__ == "__main__":
    main()
