"""Walks the table in docs/algorithms.md: each yes works, and each no is refused at the start with a reason."""

import json
import re
import subprocess
import sys
import threading
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import toys
from exports import assert_acts_alike
from parts import ROOT, frames

from a3c import Trainer, evaluate, load_agent
from a3c.algorithms import ALGORITHMS
from a3c.launch.run_spec import make_run_spec
from a3c.pull.hosts import PlayingHost
from a3c.remote.redis_actor import RedisActor
from a3c.viewer.scenes import scenes
from game.pull.declaration import Declaration
from game.pull.reports import Report
from trainer.compute.device_selection import choose_device
from trainer.storage.checkpoint_file import read_checkpoint

pytestmark = pytest.mark.usefixtures("agents_without_xla", "scoped_ops")
COLUMNS = "continuous", "several", "lstm", "masks", "bonus", "commands", "ray", "redis", "serve"
LINES = re.findall(r"^\| `([\w-]+)` \| ((?:yes|no) .*) \|$", (ROOT / "docs/algorithms.md").read_text(), re.MULTILINE)
TABLE = {
    name: {key: cell == "yes" for key, cell in zip(COLUMNS, rest.split(" | "), strict=True)} for name, rest in LINES
}
FLAGS = {
    "continuous": "train --env toys.py:Walk --env-kwargs actions=continuous",
    "several": "train --env toys.py:Walk --env-kwargs actions=several",
    "lstm": "train --env toys.py:Walk --lstm",
    "masks": "train --env toys.py:Walk --action-mask",
    "bonus": "train --env toys.py:Walk --bonus cts",
    "ray": "train --env toys.py:Walk --ray local",
    "redis": "learner --env toys.py:Walk --redis unix:///nowhere",
    "serve": "serve --port 0",
}
OWN = {
    "trpo": {"batch_steps": 20},
    "cem": {"population": 2, "eval_episodes": 1, "envs_per_thread": 1, "t_max": 1},
    "nec": {"n_step": 3, "memory_start": 10},
    "dqn": {"memory_start": 10},
    "pgq": {"memory_start": 10},
    "sac": {"memory_start": 10, "hidden_size": 8},
    "feudal": {"goal_horizon": 2},
}


OWN_LSTM = ("a3c-sequence", "feudal")
# Enough to learn that Walk pays most for the largest action. Random play scores 6 of 12.
LEARNING = {"envs_per_thread": 8, "steps": 1600, "learning_rate": 3e-3, "gamma": 0.5}


def small(algorithm, **more):
    common = {"algorithm": algorithm, "threads": 1, "seed": 0, "xla": False, "envs_per_thread": 2, "t_max": 4}
    return common | {"steps": 100} | OWN.get(algorithm, {}) | more


def able(column):
    return [name for name, row in TABLE.items() if row[column]]


def learning(algorithm, **more):
    """Feudal's logits begin as a product of small numbers, so it starts slowly."""
    return small(algorithm, **LEARNING | {"steps": 5000 if algorithm == "feudal" else 2400} | more)


def walks_best(agent):
    return evaluate(agent, toys.Walk, 5, greedy=True, seed=0).mean == 12


def test_the_table_has_every_algorithm():
    assert able("commands") == list(ALGORITHMS)


@pytest.mark.parametrize(
    ("algorithm", "column"), [(name, key) for name in TABLE for key in FLAGS if not TABLE[name][key]]
)
def test_a_no_is_refused_with_its_reason(a3c, command, algorithm, column):
    amounts = "--env-kwargs actions=continuous" * (algorithm == "sac" and column in ("lstm", "ray", "redis"))
    refusal = command(f"{FLAGS[column]} {amounts} --algorithm {algorithm} --steps 1", status=2)
    assert re.fullmatch(f"error: {algorithm} (needs|cannot) .*, (as|but) .*\n", refusal)
    assert not Path("checkpoints").exists()


@pytest.mark.parametrize(
    ("algorithm", "actions"),
    [(name, "several" if row["several"] else "one") for name, row in TABLE.items() if name != "sac"]
    + [(name, "continuous") for name in able("continuous") if name not in ("impala", "ppo", "feudal")],  # see Redis
)
def test_every_command_works_with_all_that_an_algorithm_takes(
    a3c, command, monkeypatch, without_xla, algorithm, actions
):
    def train_here(config, output):
        command("train --config", config)
        return Mock(status=lambda: 0, stalls=list)

    monkeypatch.setattr("a3c.sweep.runner.TrialProcess", train_here)  # test_sweep.py starts real processes
    row, masked = TABLE[algorithm], TABLE[algorithm]["masks"] and actions != "continuous"
    settings = small(
        algorithm, env="toys.py:Walk", env_kwargs={"actions": actions, "masked": masked}, name="s", action_mask=masked
    )
    settings |= {"lstm": row["lstm"], "lstm_sees_action": row["lstm"], "bonus": "cts" if row["bonus"] else "none"}
    Path("sweep.yaml").write_text(json.dumps(settings))
    assert "1 of 1" in command("sweep --config sweep.yaml --rates 1")
    (run,) = Path("checkpoints").iterdir()
    first, last = (read_checkpoint(path).arrays for path in sorted(run.glob("step-*")))
    changed = {name for name in first if not np.array_equal(first[name], last[name])}
    assert any(re.match("network/.*dense0/kernel", name) for name in changed)
    assert any(re.match(r"network/\w+/lstm/recurrent", name) for name in changed) == (
        row["lstm"] or algorithm in OWN_LSTM
    )
    assert ("stores/density/frames" in changed) == row["bonus"]
    command("plot s --out s.svg")
    assert run.name in Path("s.svg").read_text()
    command("export", run, "out")
    agent, env = load_agent(run), toys.Walk(actions)
    episode = [env.reset(seed=seed) for seed in range(12)]
    episode = [(observation, info["action_mask"] if masked else None) for observation, info in episode]
    assert_acts_alike(agent, "out", episode)
    seat = PlayingHost(agent, greedy=False).seat(Declaration("walk", env.observation_space, env.action_space))
    answer = seat.answer(Report(episode[0][0], 0, False, False, episode[0][1]))
    assert env.action_space.contains(np.asarray(answer["action"], env.action_space.dtype))
    scores = evaluate(agent, "toys.py:Walk", 2, seed=5).scores
    assert f"mean score {np.mean(scores):.2f}" in command("evaluate --env toys.py:Walk --episodes 2 --seed 5", run)
    assert f"score {scores[0]:g} in 6 steps" in command("display --env toys.py:Walk --video run.gif --seed 5", run)
    assert len(frames("run.gif")) == 6


@pytest.mark.parametrize("algorithm", able("serve"))
def test_it_learns_from_a_session(algorithm, wait_for):
    env, updates = toys.Walk(), []
    declared = {"observation_space": env.observation_space, "action_space": env.action_space}
    trainer = Trainer(**declared, on_update=updates.append, **learning(algorithm))
    with trainer.session() as session:
        for played in range(0, trainer.config.steps - 6, 6):
            wait_for(lambda played=played: len(updates) >= played // 32 - 2)  # so that no rollout is dropped
            observation, reward, over = env.reset()[0], 0, False
            while not over:
                observation, reward, over, *_ = env.step(session.process(observation, reward))
            session.process(observation, reward, over)
    assert walks_best(trainer.agent)


@pytest.mark.parametrize("algorithm", able("redis"))
def test_it_learns_over_redis(algorithm, start_redis):
    url, continuous = start_redis().url, TABLE[algorithm]["continuous"]
    options = {"actions": "continuous" if continuous else "one"}
    # The actor's weights are some 25 updates old. At a higher rate, feudal is then unsteady.
    rate = {"learning_rate": 1e-3} if algorithm == "feudal" else {}
    trainer = Trainer(toys.Walk, redis=url, **learning(algorithm, name="run", env_kwargs=options, **rate))
    actor = threading.Thread(target=RedisActor(url, {"name": "run", "env": toys.Walk}, choose_device).run, daemon=True)
    actor.start()
    trainer.train()
    actor.join()
    assert evaluate(trainer.agent, greedy=True, seed=0).mean > (
        55 if continuous else 11
    )  # of 60 and 12; at first 42, 6


def test_each_learns_in_ray(a3c, apart):
    names = [name for name in able("ray") if name not in ("a3c", "impala")]  # test_ray.py has those two
    settings = [small(name, name=name, ray="local", workers=1, **LEARNING) for name in names]
    code = f"""
from a3c import Trainer
from trainer.transport.ray_cluster import joined_cluster
with joined_cluster("local", 1):
    for settings in {settings}:
        Trainer("toys.py:Walk", **settings).train()
"""
    subprocess.run([*apart, sys.executable, "-c", code], check=True)
    assert [name for name in names if walks_best(load_agent(name))] == names != []


@pytest.mark.parametrize("algorithm", ["nec", "trpo", "cem", "a3c-repeat", "a3c-sequence", "feudal"])
def test_it_trains_and_is_shown_on_atari(algorithm):
    # So short a game of Pong pays nothing, and NEC has no other gradient.
    more = {"nec": {"steps": 400, "bonus": "cts"}, "cem": {"steps": 500}}.get(algorithm, {})
    trainer = Trainer("PongNoFrameskip-v4", env_kwargs={"max_num_frames_per_episode": 100}, **small(algorithm, **more))
    before = trainer.global_network.get_vars()[0].numpy()
    trainer.train()
    assert (before != trainer.global_network.get_vars()[0].numpy()).any()
    shown = list(scenes(trainer.agent, trainer.agent.make_env(render=False), 1, False, 0, 5))
    assert len(shown) == 5
    for scene in shown:
        assert [bar.label for bar in scene.bars[:2]] == ["NOOP", "FIRE"]
        assert sum(bar.chosen for bar in scene.bars) == 1
        assert algorithm == "nec" or sum(bar.fill for bar in scene.bars) == pytest.approx(1, abs=1e-4)


def test_a_setting_that_does_nothing_gets_a_warning(caplog):
    Trainer(toys.Constant, **small("cem", gamma=0.5, clip_norm=0.5))
    assert caplog.messages == ["gamma does nothing for cem"]


@pytest.mark.parametrize(
    ("threads", "said"), [(99, ["threads does nothing in pull mode, where the games call us"]), (None, [])]
)
def test_threads_get_a_warning_in_pull_mode(caplog, threads, said):
    env = toys.Walk()
    make_run_spec(None, {"threads": threads}, fresh=False, declared=(env.observation_space, env.action_space))
    assert caplog.messages == said
