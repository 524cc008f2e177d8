"""What can go wrong while nobody is watching, inside one process. cli/ tests whole commands."""

import itertools
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import toys
from ale_py.vector_env import AtariVectorEnv

from a3c import TrainingError, load_agent
from a3c.launch.checkpoint_lookup import find_snapshot
from trainer.errors import RunInputError, StorageError

pytestmark = pytest.mark.usefixtures("agents_without_xla")


def faulty(fault):
    marker = str(Path("marker").absolute())
    return lambda: toys.Faulty(fault, marker=marker)


def actors_alive():
    return [thread.name for thread in threading.enumerate() if thread.name.startswith("actor-")]


@pytest.mark.parametrize("processes", [False, True])
@pytest.mark.filterwarnings("ignore:.*ERROR")
def test_an_environment_that_raises_stops_every_thread_and_saves(make_trainer, processes):
    trainer = make_trainer(
        faulty("raise"), threads=2, envs_per_thread=2, steps=10**9, name="run", env_processes=processes
    )
    with pytest.raises(TrainingError, match=r"thread \d failed: .*KeyError.*dragon") as caught:
        trainer.train()
    assert isinstance(caught.value.__cause__, RuntimeError if processes else KeyError)
    assert load_agent("run").step == trainer.global_t >= 192
    assert not actors_alive()


def test_a_blocked_environment_is_named_and_does_not_prevent_a_stop(make_trainer, caplog, wait_for):
    class Blocking(toys.Constant):
        def step(self, action):
            if self.steps == 20 and threading.current_thread().name == "actor-1":
                release.wait()
            return super().step(action)

    release = threading.Event()
    trainer = make_trainer(Blocking, threads=2, steps=10**9, stall_seconds=1)
    with ThreadPoolExecutor() as pool:
        future = pool.submit(trainer.train)
        wait_for(lambda: "thread 1 has made no step" in caplog.text)
        step = trainer.global_t
        wait_for(lambda: trainer.global_t > step + 100)  # the other thread trains on
        trainer.stop()
        try:
            result = future.result(timeout=10)
        finally:
            release.set()
    wait_for(lambda: not actors_alive())
    assert load_agent(result.checkpoint).step == result.steps == trainer.global_t
    assert "thread 1 has not stopped, and is left behind" in caplog.text
    assert "thread 0 has not stopped" not in caplog.text


@pytest.mark.parametrize(
    ("fault", "source"),
    [
        ("nan reward", "the reward is nan"),
        ("infinite reward", "the reward is inf"),
        ("nan observation", "the observation holds NaN"),
        ("infinite observation", "the observation holds NaN or infinity"),
    ],
)
def test_nan_is_named_and_reaches_no_checkpoint(make_trainer, fault, source):
    trainer = make_trainer(faulty(fault), steps=10**9, name="run")
    with pytest.raises(TrainingError, match=source):
        trainer.train()
    saved = find_snapshot("run", Path("checkpoints"), best=False)
    assert saved.step == 384
    assert all(np.isfinite(array).all() for array in (saved.network | saved.optimizer).values())


def test_rewards_so_huge_that_their_squares_overflow_are_named_and_reach_no_checkpoint(make_trainer):
    with pytest.raises(TrainingError, match="the gradient or the statistics"):
        make_trainer(toys.Constant, env_kwargs={"reward": 1e38}, name="run").train()
    saved = find_snapshot("run", Path("checkpoints"), best=False)
    assert all(np.isfinite(array).all() for array in (saved.network | saved.optimizer).values())


def test_a_nan_policy_never_reaches_the_emulator(make_trainer, monkeypatch):
    played = []
    monkeypatch.setattr(AtariVectorEnv, "step", lambda self, actions: played.append(actions))
    trainer = make_trainer("PongNoFrameskip-v4", envs_per_thread=1)
    kernel = trainer.global_network.variables["heads/policy/kernel"]
    kernel.assign(np.full(kernel.shape, 3e38))  # finite, but its logits are not
    with pytest.raises(TrainingError, match="the policy holds NaN"):
        trainer.train()
    assert played == []


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:]])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(make_trainer, rows, caplog, damage):
    make_trainer(name="run").train()
    newest = make_trainer(name="run", steps=640).train().checkpoint
    newest.write_bytes(damage(newest.read_bytes()))
    assert load_agent("run").step == 320
    trainer = make_trainer(name="run", steps=960)
    assert trainer.global_t == 320
    assert newest.name in caplog.text
    result = trainer.train()
    steps = [int(row["step"]) for row in rows("run")]
    assert steps == sorted(set(steps))
    assert len(steps) == result.episodes


def test_a_run_with_no_whole_checkpoint_is_not_overwritten(make_trainer):
    make_trainer(name="run").train()
    for path in Path("checkpoints/run").glob("*.safetensors"):
        path.write_bytes(b"scrap")
    with pytest.raises(RunInputError, match=r"every checkpoint in .* is damaged"):
        make_trainer(name="run")
    assert [path.read_bytes() for path in Path("checkpoints/run").glob("*.safetensors")] == [b"scrap"] * 3


@pytest.mark.parametrize("setting", ["checkpoint_dir", "log_dir"])
def test_an_unwritable_folder_is_refused_at_the_start(make_trainer, setting):
    Path("file").touch()
    with pytest.raises(RunInputError, match=r"cannot write to .*file"):
        make_trainer(**{setting: "file/below"})


def test_a_full_disk_is_refused_at_the_start(make_trainer, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    trainer = make_trainer()
    with pytest.raises(RunInputError, match="too full"):
        trainer.train()
    assert trainer.global_t == 0


def test_a_disk_that_fills_up_stops_the_run_and_keeps_older_checkpoints(make_trainer, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    def fill(path):
        saved.append(path)
        monkeypatch.setattr(os, "fsync", full)

    saved = []
    with pytest.raises(StorageError, match="No space left"):
        make_trainer(steps=10**9, name="run", checkpoint_seconds=0.2, on_checkpoint=fill).train()
    assert load_agent("run").step == load_agent(saved[0]).step
    assert sorted(Path("checkpoints/run").glob("*step-*"))[-1].samefile(saved[0])
    assert not list(Path("checkpoints/run").glob(".*.partial"))
    assert not actors_alive()


def test_a_run_can_be_loaded_while_its_checkpoints_rotate(make_trainer, wait_for, caplog):
    saves = []
    trainer = make_trainer(steps=10**9, name="run", checkpoint_seconds=0.001, on_checkpoint=saves.append)
    with ThreadPoolExecutor() as pool:
        future = pool.submit(trainer.train)
        try:
            wait_for(lambda: trainer.global_t and len(saves) > 12)
            steps = []
            while len(saves) < 60 and not future.done():
                steps.append(find_snapshot("run", Path("checkpoints"), best=False).step)
                time.sleep(0.001)
        finally:
            trainer.stop()
    assert future.result().steps >= steps[-1] > steps[0]
    assert steps == sorted(steps)
    assert not caplog.text
    assert len(list(Path("checkpoints/run").glob("step-*"))) == 10


def test_a_checkpoint_that_is_held_is_written_later(make_trainer, monkeypatch, caplog):
    def replace(path, target):
        if trainer.global_t and Path(target).suffix == ".safetensors" and next(refusals, False):
            raise PermissionError(13, "Access is denied")
        return real(path, target)

    # One save runs out of patience, and the next succeeds on its third try.
    real, refusals, clock = Path.replace, iter([True] * 5), itertools.count()
    trainer = make_trainer(steps=10**9, name="run", checkpoint_seconds=0.2, on_checkpoint=lambda path: True)
    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr("trainer.system.atomic.time", SimpleNamespace(monotonic=clock.__next__, sleep=time.sleep))
    result = trainer.train()
    assert next(refusals, None) is None
    assert find_snapshot("run", Path("checkpoints"), best=False).step == result.steps > 0
    assert caplog.text.count("It is tried again") == 1


def test_a_loaded_agent_gets_its_arguments_as_they_were_given(make_trainer):
    def game(**options):
        seen.append(options)
        return toys.Constant()

    seen, options = [], {"pay": {0: 1, 1: (2, 3)}}
    load_agent(make_trainer(game, env_kwargs=options).train().checkpoint, env=game).make_env()
    assert seen[-1] == options
