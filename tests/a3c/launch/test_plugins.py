"""Algorithms and encoders in the user's own files."""

import json
import os
import re
import threading
from pathlib import Path

import pytest
from gymnasium.spaces import Box
from parts import ROOT, SMALL, frames

from a3c import Trainer, evaluate, load_agent
from a3c.algorithms import ALGORITHMS, Entry
from a3c.algorithms.a3c import A3C
from a3c.plots.groups import grouped
from a3c.plots.runs import read_runs
from a3c.remote.redis_actor import RedisActor
from trainer.compute.device_selection import choose_device
from trainer.storage.checkpoint_file import read_checkpoint

pytestmark = pytest.mark.usefixtures("agents_without_xla")
MINE = """
from __future__ import annotations
from dataclasses import dataclass
from pathlib import Path

import keras
import tensorflow as tf

from a3c.algorithms.a3c import A3C

Path("ran").touch()

class Mine(A3C):
    @dataclass(frozen=True)
    class Settings:
        pull: float = 0.0
        epochs: str = "a name that PPO has too"

    def loss(self, network, rollout):
        loss = super().loss(network, rollout)
        return loss._replace(metrics=loss.metrics | {"pull": tf.constant(self.config.pull)})

class Other(A3C):
    pass

class Steering(A3C):
    @dataclass(frozen=True)
    class Settings:
        t_max: int = 7
        entropy_beta: float = 0.5

    @classmethod
    def check(cls, config, interface, route):
        assert interface.actions.sample_dtype == "float32"

def other_eyes():
    return keras.layers.Dense(7)

def eyes():
    return keras.Sequential([keras.layers.Lambda(lambda x: 2 * x), keras.layers.Dense(7)])
"""
OWN = {"algorithm": "mine.py:Mine", "encoder": "mine.py:eyes"}
NAMED = "--algorithm mine.py:Mine --encoder mine.py:eyes"
TRAIN = "train --env CartPole-v1 --threads 1 --envs-per-thread 4 --t-max 4 --xla false --name run"


@pytest.fixture(autouse=True)
def _mine(_own_folder):
    Path("mine.py").write_text(MINE)


def test_flags_and_a_file_name_the_code_and_set_its_own_settings(command, events, without_xla):
    assert "Training mine.py:Mine on" in command(f"{TRAIN} {NAMED} --steps 64 --pull 0.5")
    assert events("run").Scalars("pull")[0].value == 0.5
    assert "replays: 3" in Path("logs/run/config.yaml").read_text()  # from the preset of its base class
    assert "resuming from step 64" in (said := command("train --config logs/run/config.yaml --steps 128 --pull 2"))
    assert "pull was 0.5, now 2.0" in said

    agent = load_agent("run", **OWN)
    assert (agent.step, agent.config.pull, agent.runner.network.variables["policy/custom/0"].shape) == (128, 2, (4, 7))
    (length,) = evaluate(agent, episodes=1, seed=3).lengths
    assert f"mean score {length}.00" in command(f"evaluate run {NAMED} --episodes 1 --seed 3")
    command(f"display run {NAMED} --seed 3 --video run.gif")
    assert len(frames("run.gif")) == length
    command(f"export run out {NAMED}")
    assert json.loads(Path("out/assets.extra/agent.json").read_text())["algorithm"] == "mine.py:Mine"


def test_a_checkpoint_runs_neither_file_and_says_what_to_pass(a3c):
    Trainer("CartPole-v1", name="run", **SMALL | OWN).train()
    Path("ran").unlink()
    for line in "evaluate run", "export run out", "serve run --play --port 0", TRAIN:
        assert f"never runs code by itself; pass {NAMED} " in a3c(line, status=2).stderr
    assert "pass --algorithm mine.py:Mine" in a3c("train --init-from run", status=2).stderr
    assert "pass --encoder mine.py:eyes" in a3c("train --init-from run --algorithm dqn", status=2).stderr
    assert "Wrote" in a3c("plot run").stdout
    assert not Path("ran").exists()


def test_the_file_may_move_but_must_hold_the_same_class():
    Trainer("CartPole-v1", name="run", **SMALL | OWN).train()
    Path("moved").mkdir()
    Path("mine.py").rename("moved/mine.py")
    moved = {name: f"moved/{code}" for name, code in OWN.items()}
    assert Trainer("CartPole-v1", name="run", **SMALL | moved).global_t == 320
    assert Trainer(init_from="run", **SMALL | moved).config.env == "CartPole-v1"
    with pytest.raises(ValueError, match=r"with the algorithm mine\.py:Mine, not moved/mine\.py:Other"):
        load_agent("run", **moved | {"algorithm": "moved/mine.py:Other"})
    with pytest.raises(ValueError, match=r"pass --encoder mine\.py:eyes \(in Python, encoder=\.\.\.\)"):
        load_agent("run", algorithm=moved["algorithm"])
    with pytest.raises(ValueError, match=r"with the encoder mine\.py:eyes, not .*other_eyes"):
        load_agent("run", **moved | {"encoder": "moved/mine.py:other_eyes"})


def test_the_files_are_found_even_if_the_game_changes_the_working_directory(command):
    Path("away").mkdir()
    Path("wanders.py").write_text(
        f"import os, toys\ndef make():\n    os.chdir({str(Path('away').absolute())!r})\n    return toys.Constant()"
    )
    home = Path.cwd()
    path = Trainer(f"{home}/wanders.py:make", **SMALL | OWN).train().checkpoint
    os.chdir(home)
    assert "mean score 5.00" in command(f"evaluate {NAMED} --env", home / "wanders.py:make", path)


def test_a_class_sets_its_own_defaults_and_may_need_continuous_actions_in_pull_mode():
    declared = {"observation_space": Box(-1, 1, (2,)), "action_space": Box(-1, 1, (1,))}
    config = Trainer(algorithm="mine.py:Steering", xla=False, **declared).config
    assert (config.t_max, config.entropy_beta, config.replays) == (7, 0.5, 5)  # the last is from A3C's preset


def test_runs_that_differ_in_a_setting_of_the_users_algorithm_are_plotted_apart():
    for seed, pull in (1, 0.5), (2, 2):
        Trainer("CartPole-v1", algorithm="mine.py:Mine", name=f"p{seed}", pull=pull, **SMALL | {"seed": seed}).train()
    assert [group.label for group in grouped(read_runs(["p1", "p2"], Path("logs")))] == [
        "p1 (pull 0.5)",
        "p2 (pull 2.0)",
    ]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--algorithm absent.py:Mine", "there is no file"),
        ("--algorithm mine.py:Mnie", "did you mean Mine"),
        ("--algorithm mine.py:eyes", "must be a subclass of"),
        ("--algorithm mine.py:Mine --pull much", "pull must be a number"),
        ("--algorithm mine.py:Mine --dueling", "dueling does nothing for mine.py:Mine"),
        ("--algorithm mine.py:Other --pull 1", "unknown flag --pull"),
        ("--algorithm odd.py:Odd", "the setting sizes needs a default, and the type"),
        ("--algorithm clash.py:Odd", "batch_size is already a setting of every run"),
        ("--encoder mine.py:Other", "the encoder must turn"),
    ],
)
def test_wrong_code_is_refused_by_name(command, flags, cause):
    Path("odd.py").write_text(MINE.replace("Mine", "Odd").replace("pull: float = 0.0", "sizes: tuple = ()"))
    Path("clash.py").write_text(MINE.replace("Mine", "Odd").replace("pull: float = 0.0", "batch_size: int = 64"))
    assert cause in command(f"{TRAIN} {flags}", status=2)


def test_a_redis_actor_needs_the_files_named_too(start_redis):
    url = start_redis().url
    trainer = Trainer("CartPole-v1", redis=url, name="run", **SMALL | OWN)
    learner = threading.Thread(target=trainer.train, daemon=True)
    learner.start()
    with pytest.raises(ValueError, match=f"pass {NAMED}"):
        RedisActor(url, {"name": "run"}, choose_device).run()
    RedisActor(url, {"name": "run"} | OWN, choose_device).run()
    learner.join()
    assert trainer.global_t == 320


def test_ray_carries_the_files_to_its_workers(a3c, apart, events):
    a3c(f"{TRAIN} {NAMED} --steps 64 --pull 3 --ray local --workers 1", prefix=apart)
    assert events("run").Scalars("pull")[0].value == 3


def test_checkpoint_of_a_registered_class_needs_its_code_named(monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "plain", Entry(type("Plain", (A3C,), {}), "gradients", presets_from="a3c"))
    trainer = Trainer("CartPole-v1", algorithm="plain", name="run", replays=0, **SMALL)
    assert read_checkpoint(trainer.train().checkpoint).arrays["optimizer/count"] == 320 // 16
    monkeypatch.delitem(ALGORITHMS, "plain")
    with pytest.raises(ValueError, match=r"with the algorithm plain, .* pass --algorithm my_file\.py:Name"):
        load_agent("run")
    assert load_agent("run", algorithm="mine.py:Other").step == 320


def test_the_manuals_algorithm_learns():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "own-algorithm.md").read_text(), re.DOTALL)
    Path("my_algorithm.py").write_text(code)
    goal = {"target_score": 100, "steps": 100_000, "threads": 1, "seed": 0, "xla": False}
    assert Trainer("CartPole-v1", algorithm="my_algorithm.py:Reinforce", **goal).train().stopped_by == "target_score"
