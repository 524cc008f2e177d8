"""Wrappers from flags, YAML and Python, and the rule that a checkpoint never runs one."""

import shlex
import shutil
from functools import partial
from pathlib import Path

import gymnasium as gym
import pytest
import toys
from parts import ROOT

from a3c import evaluate, load_agent
from a3c.launch.run_spec import settle
from a3c.settings.checking import SHARED
from a3c.settings.files import parse_settings

TRAIN = "train --env CartPole-v1 --name r --threads 1 --envs-per-thread 2 --xla false"
FLAGS = "--wrappers gymnasium.wrappers:TimeLimit max_episode_steps=3 toys.py:Scaled times=10 toys.py:Scaled plus=1"

pytestmark = pytest.mark.usefixtures("without_xla")


@pytest.fixture(autouse=True)
def _toys(_own_folder):
    shutil.copy(ROOT / "tests" / "toys.py", "toys.py")


def test_they_apply_in_order_and_again_only_when_they_are_named(command, rows):
    command(f"{TRAIN} --steps 32 {FLAGS}")
    assert {row["score"] for row in rows("r")} == {"63.0"}  # three steps of 2 x 10 + 1
    for line in "evaluate r", "display r --video a.gif", f"{TRAIN} --steps 64":
        assert f"never runs code by itself; pass {FLAGS} (in" in command(line, status=2)
    assert "other wrappers" in command(f"evaluate r {FLAGS.replace('=10', '=9')}", status=2)
    assert "mean score 63.00" in command(f"evaluate r {FLAGS}")
    assert "score 63 in 3 steps" in command(f"display r --video a.gif {FLAGS}")
    assert "resuming from step 32" in command("train --config logs/r/config.yaml --steps 64")
    assert load_agent("r").act([0, 0, 0, 0]) in (0, 1)


def test_python_takes_classes_with_arguments_and_the_message_names_them(make_trainer, command):
    wrappers = [partial(gym.wrappers.TimeLimit, max_episode_steps=3), (toys.Scaled, {"times": 5})]
    trainer = make_trainer(wrappers=wrappers, steps=16, name="r")
    trainer.train()
    assert evaluate(trainer.agent).mean == evaluate(load_agent("r", wrappers=wrappers), "CartPole-v1").mean == 15
    flags = command("evaluate r", status=2).partition("; pass ")[2].partition(" (in")[0]
    assert "mean score 15.00" in command("evaluate r", *shlex.split(flags))


@pytest.mark.parametrize(
    ("text", "reward"),
    [
        ("wrappers: toys.py:Scaled", 2),
        ("wrappers: [toys.py:Scaled, toys.py:Scaled]", 4),
        ("wrappers:\n  - toys.py:Scaled: {plus: 1}\n  - toys.py:Scaled:\n      times: 3", 9),
    ],
)
def test_yaml_names_them(text, reward):
    env = settle("CartPole-v1", parse_settings(text, SHARED)).game.make_env(False)
    env.reset()
    assert env.step(0)[1] == reward


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gymnasium.wrappers:TimeLimt", "did you mean TimeLimit"),
        ("gymnasium.wrappers:TimeLimit", "max_episode_steps"),
        ("TimeLimit", "name the module too"),
        ("toys.py:Scaled tims=3", "failed with the arguments {'tims': 3}"),
        ("builtins:str", "must return a gymnasium.Env"),
        ("times=3", "times=3"),
    ],
)
def test_a_wrong_one_is_refused_with_the_cause(command, words, message):
    assert message in command(f"{TRAIN} --wrappers {words}", status=2)
    assert not Path("checkpoints/r").exists()


def test_observation_keys_are_stored_and_cannot_change(command):
    line = "train --env minigrid:MiniGrid-Empty-5x5-v0 --name r --threads 1 --envs-per-thread 2 --xla false --steps 32"
    command(f"{line} --observation-keys direction")
    assert load_agent("r").act({"direction": 2}) in range(7)
    assert "observation_keys was" in command(f"{line} --observation-keys image", status=2)
    assert "observation['mission'] is text, and is left out" in command(line, status=2)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("n_envs", "envs_per_thread"),
        ("n_timesteps", "steps"),
        ("total_timesteps", "steps"),
        ("ent_coef", "entropy_beta"),
        ("max_grad_norm", "clip_norm"),
        ("n_steps", "t_max"),
    ],
)
def test_a_name_from_another_library_leads_to_ours(theirs, ours, command, make_trainer):
    Path("c.yaml").write_text(f"{theirs}: 4")
    assert f"did you mean {ours}?" in command("train --config c.yaml", status=2)
    assert f"--{ours.replace('_', '-')}?" in command(f"train --{theirs.replace('_', '-')} 4", status=2)
    with pytest.raises(ValueError, match=f"did you mean {ours}"):
        make_trainer(**{theirs: 4})
