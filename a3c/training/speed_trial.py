"""Measures how fast this machine trains on Pong, and where the time goes."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from a3c.acting.rollout_builder import blank_rollout
from a3c.learning.actor_thread import A3CActorThread
from a3c.training.trainer import Trainer
from trainer.system.cores import usable_cores


class Speeds(NamedTuple):
    threads: int
    emulator: float  # steps/s of the emulators alone, in as many threads
    training: float
    busy: float  # the share of the cores that training kept at work
    costs: dict[str, float]  # seconds for each step, of one thread by itself


def measure_speeds(device: str, seconds: float) -> Speeds:
    with tempfile.TemporaryDirectory() as folder:
        trainer = Trainer(
            device=device,
            checkpoint_dir=f"{folder}/a",
            log_dir=f"{folder}/b",
            on_update=lambda update: update.seconds >= seconds / 2,  # unlike `minutes`, this waits for an update
        )
        config, actor, model = trainer.config, trainer.actor_threads[0], trainer._run.model
        assert isinstance(actor, A3CActorThread)
        calls, width, random = actor.calls, config.envs_per_thread, np.random.default_rng(0)
        rollout, inputs = blank_rollout(model, calls.network), model.blank_inputs(calls.network, width)

        def emulate(thread: Any, seconds: float) -> float:
            thread.game_state.wait_until_ready()
            return _seconds_each(lambda: thread.game_state.step(random.integers(6, size=(width, 1))), seconds) / width

        def learn() -> None:
            calls.accumulate(rollout)
            calls.sync()

        costs = {
            "the emulator": emulate(actor, seconds / 12),
            "acting": _seconds_each(lambda: calls.act(*inputs), seconds / 12) / width,
            "learning": _seconds_each(learn, seconds / 12) * (1 + config.replays) / (width * config.t_max),
        }
        with ThreadPoolExecutor(config.threads) as pool:
            alone = sum(1 / each for each in pool.map(lambda one: emulate(one, seconds / 4), trainer.actor_threads))
        used = time.process_time()
        result = trainer.train()
        busy = min((time.process_time() - used) / result.seconds / usable_cores(), 1)
    return Speeds(len(trainer.actor_threads), alone, result.steps_per_second, busy, costs)


def _seconds_each(work: Callable[[], object], seconds: float) -> float:
    work()
    started, count = time.perf_counter(), 0
    while not count or time.perf_counter() - started < seconds:
        work()
        count += 1
    return (time.perf_counter() - started) / count
