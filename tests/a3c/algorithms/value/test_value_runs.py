"""The value methods, replay and the bonus in whole runs."""

import logging
from pathlib import Path

import numpy as np
import pytest
import toys
from parts import SMALL, decide, frames

from a3c import Trainer, TrainingError, evaluate, load_agent
from a3c.algorithms.policy.pgq import PGQ
from a3c.viewer.scenes import scenes
from benchmarks.algorithms.mazes import Maze
from trainer.memory.replay_memory import ReplayMemory
from trainer.storage.checkpoint_file import read_checkpoint, section

pytestmark = pytest.mark.usefixtures("agents_without_xla")


def small(algorithm, env=toys.TwoStep, **settings):
    return Trainer(env, algorithm=algorithm, **SMALL | settings)


@pytest.mark.parametrize("algorithm", ["q", "sarsa", "n-step-q", "dqn", "pgq", "nec"])
def test_each_learns_cartpole(algorithm, events):
    trainer = Trainer(
        "CartPole-v1", algorithm=algorithm, threads=2, target_score=120, steps=200_000, seed=0, name="run"
    )
    assert trainer.train().stopped_by == "target_score"
    assert evaluate(load_agent("run"), episodes=5, seed=0).mean > 50  # random play scores 22
    logged = set(events("run").Tags()["scalars"])
    assert logged >= {"max_q", "loss/total", "gradient_norm", "loss/q" if algorithm == "pgq" else "epsilon"}


@pytest.mark.parametrize(("algorithm", "value"), [("q", 0.9), ("sarsa", 0.45), ("n-step-q", 0.45)])
def test_q_and_sarsa_reach_their_different_values(algorithm, value):
    exploring = {"epsilon_final": 0.5, "epsilon_spread": False, "epsilon_steps": 1, "target_every": 200}
    trainer = small(algorithm, gamma=0.9, envs_per_thread=32, steps=30_000, normalize_rewards=False, **exploring)
    trainer.train()
    assert (trainer.agent.value(0), trainer.agent.value(1)) == pytest.approx((value, 1), abs=0.07)


def test_the_target_is_copied_on_the_global_step_count_of_all_threads():
    def networks(steps):
        result = small("q", threads=3, replays=0, target_every=100, steps=steps, name="run").train()
        online = section(read_checkpoint(result.checkpoint).arrays, "network")
        return online["heads/q/kernel"], online["target/heads/q/kernel"]

    first = small("q").global_network.variables["heads/q/kernel"].numpy()
    (at_96, target_at_96), (at_112, target_at_112), (at_192, target_at_192) = map(networks, (96, 112, 192))
    np.testing.assert_equal([target_at_96, target_at_112, target_at_192], [first, at_112, at_112])
    assert (first != at_96).any() and (at_112 != at_192).any()


def test_pgqs_replay_update_alone_moves_the_policy(monkeypatch):
    updates = PGQ.updates
    monkeypatch.setattr(PGQ, "updates", lambda self: updates(self)[-1:])
    trainer = small("pgq", memory_start=32, steps=4000)
    trainer.train()
    assert decide(trainer.agent, 1).shown()["probabilities"][0, 0] > 0.9


def test_q_with_a_memory_recalls_a_cue():
    trainer = small("n-step-q", toys.Recall, lstm=True, envs_per_thread=16, t_max=8, steps=40_000)
    trainer.train()
    assert evaluate(trainer.agent, episodes=20, greedy=True).mean == 1


@pytest.mark.parametrize("algorithm", ["sarsa", "dqn", "pgq", "nec"])
def test_a_masked_action_is_neither_played_nor_valued(algorithm):
    memory = {} if algorithm == "sarsa" else {"memory_start": 50}
    trainer = small(algorithm, toys.Masked, action_mask=True, frame_stack=2, **memory)
    assert trainer.train().episodes > 30
    if algorithm != "pgq":
        q = decide(trainer.agent, 0, np.ones(5)).shown()["q_values"][0]
        trainer.agent.reset()
        assert trainer.agent.value(0) == q.max() > q.min()
        assert trainer.agent.value(0, action_mask=q < q.max()) == np.sort(q)[-2]
    scene = next(scenes(trainer.agent, toys.Masked(), 1, False, 0, 5))
    assert scene.heading == ("policy" if algorithm == "pgq" else "Q values")
    assert [bar.text for bar in scene.bars].count("0%" if algorithm == "pgq" else "-") >= 3


@pytest.mark.parametrize(("algorithm", "kept"), [("dqn", "network/target/"), ("nec", "stores/algorithm/1/keys")])
def test_a_resume_restores_everything_and_says_that_it_refills(algorithm, kept, caplog):
    settings = {"bonus": "cts", "memory_start": 50, "n_step": 5, "name": "run"}
    saved = read_checkpoint(small(algorithm, Maze, **settings).train().checkpoint).arrays
    assert any(name.startswith(kept) and array.any() for name, array in saved.items())
    assert saved["stores/density/frames"] == 320
    resumed = small(algorithm, Maze, steps=400, **settings)
    np.testing.assert_equal(read_checkpoint(resumed.save()).arrays, saved)
    assert resumed.train().steps == 400
    assert "the replay memory is refilling" in caplog.text


def test_a_saved_memory_is_back_after_a_resume_and_a_fresh_run_sets_it_aside(caplog):
    caplog.set_level(logging.INFO, "a3c")
    settings = {"save_memory": True, "name": "run"}
    small("dqn", **settings).train()
    resumed = small("dqn", steps=480, memory_start=321, **settings).train()
    assert read_checkpoint(resumed.checkpoint).arrays["optimizer/count"] > 0  # 160 new steps alone are too few
    assert "holds 320 saved steps" in caplog.text
    assert "refilling" not in caplog.text
    small("dqn", name="run", fresh=True).train()
    assert [path.parent.name for path in Path("checkpoints").glob("*/memory.npz")] == ["run.old-1"]


def test_an_agent_has_no_replay_memory_and_keeps_its_own_dictionaries(monkeypatch):
    trainer = small("nec", n_step=2, name="run")
    before = trainer.agent
    trainer.train()
    monkeypatch.setattr("trainer.memory.replay_memory.ReplayMemory.__init__", None)
    assert before.value(1) == 0
    assert load_agent("run").value(1) == trainer.agent.value(1) == pytest.approx(1, abs=0.01)


def test_a_failing_sampler_ends_the_run(monkeypatch):
    trainer = small("dqn", memory_start=20, steps=10**6)
    monkeypatch.setattr(ReplayMemory, "sample", lambda *arguments, **options: 1 / 0)
    with pytest.raises(TrainingError, match="ZeroDivisionError"):
        trainer.train()


@pytest.mark.parametrize(
    ("algorithm", "settings", "cause"),
    [
        ("q", {"env": "Pendulum-v1"}, "q needs discrete actions"),
        ("pgq", {"env": "Pendulum-v1"}, "pgq needs discrete actions"),
        ("nec", {"lstm": True}, "needs lstm to be false"),
        ("dqn", {"lstm": True}, "needs lstm to be false"),
        ("dqn", {"memory_size": 10**12}, r"would take 23,000\.0 GB of memory, and [\d.,]+ GB are free"),
        ("dqn", {"memory_size": 10}, "must be at least 32"),
        ("nec", {"dictionary_size": 10**9, "key_size": 1000}, "with dictionary_size 1,000,000,000"),
        ("a3c", {"dueling": True}, "dueling does nothing for a3c; it is for q, sarsa"),
        ("sarsa", {"ray": "local"}, "cannot train with Ray"),
        ("dqn", {"redis": "redis://127.0.0.1:1"}, "cannot train over Redis"),
        ("a3c", {"bonus": "cts", "ray": "local"}, "cannot share the density model"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(algorithm, settings, cause):
    with pytest.raises(ValueError, match=cause):
        small(algorithm, **settings)


def test_the_commands_train_repeat_and_show_a_dqn(a3c):
    a3c("train --algorithm dqn --env CartPole-v1 --steps 2000 --no-xla")
    repeated = Trainer(config="logs/CartPole-v1-dqn/config.yaml", name="again")
    assert (repeated.config.algorithm, repeated.config.n_step) == ("dqn", 3)
    a3c("display CartPole-v1-dqn --video q.gif --max-steps 5")
    assert len(frames("q.gif")) == 5
