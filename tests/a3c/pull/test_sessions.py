"""Pull mode in Python."""

import subprocess
import sys
import threading
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces
from parts import ROOT, build_run, collector_of, heartbeat, tensors

from a3c import A3CTrainer, Trainer, TrainingError, evaluate, load_agent
from a3c.learning.learner import Learner
from a3c.pull.background import TrainingCoordinator
from a3c.pull.session_collector import SessionCollector

SPACES = {"observation_space": spaces.Box(-1, 1, (2,)), "action_space": spaces.Discrete(2)}


def pulled(**settings):
    return A3CTrainer(**SPACES | {"t_max": 4, "seed": 0, "xla": False, "name": "run"} | settings)


@pytest.fixture
def caught(monkeypatch):
    """The sessions' rollouts. They are kept from the learner, so the weights stand still."""
    rollouts = []
    monkeypatch.setattr(SessionCollector, "deliver", lambda self, number, rollout: rollouts.append(rollout))
    return rollouts


def play(session, env, episodes):
    for _ in range(episodes):
        observation, reward, terminal, truncated = env.reset()[0], 0, False, False
        while not (terminal or truncated):
            observation, reward, terminal, truncated, _ = env.step(session.process(observation, reward))
        assert session.process(observation, reward, terminal, truncated=truncated) is None


@pytest.mark.parametrize(("terminate", "length"), [(True, 4), (False, 3)])
def test_the_same_episodes_give_the_same_rollouts_pushed_or_pulled(caught, terminate, length):
    options = {"terminate": terminate, "length": length, "reward": 0.5}
    settings = {"lstm": True, "lstm_sees_action": True, "frame_stack": 3, "normalize_rewards": False}
    collector = collector_of(build_run(toys.Counter, env_kwargs=options, envs_per_thread=1, **settings))
    collector.random = np.random.default_rng([0, 0, 0])  # as the first session's, with seed 0 at step 0
    pushed = [collector.next_rollout(heartbeat()) for _ in range(3)]

    trainer = pulled(**settings)
    with trainer.session() as session, trainer.session() as other:
        other.process([1, -1])  # its frames and its memory are its own
        play(session, toys.Counter(**options), 5)
    assert pushed[1].initial_state[0].any() != terminate
    for ours, theirs in zip(caught[:3], pushed, strict=True):
        tf.nest.map_structure(partial(np.testing.assert_allclose, rtol=1e-6), ours, theirs)


def test_leaving_truncates_the_episode_and_the_padding_teaches_nothing(rows, caught):
    trainer = pulled(normalize_rewards=False, normalize_advantages=False)
    with trainer.session() as session:
        for t in range(3):
            session.process([t / 10, 0], reward=t + 5)
    (rollout,) = caught
    assert rollout.rewards.ravel().tolist() == [6, 7, 0, 0]
    assert rollout.truncated.ravel().tolist() == [False, True, False, False]
    assert rollout.counted.ravel().tolist() == [True, True, False, False]
    assert rollout.final_values[1, 0] == pytest.approx(trainer.agent.value([0.2, 0]))
    assert (trainer.global_t, rows("run")) == (2, [])

    def loss(rollout):
        return float(trainer.agent.runner.model.algorithm.loss(trainer.global_network, tensors(rollout)).total)

    short = {name: value[:2] for name, value in rollout._asdict().items() if isinstance(value, np.ndarray)}
    unpadded = rollout._replace(observations={"vector": rollout.observations["vector"][:3]}, **short)
    assert loss(rollout) == pytest.approx(loss(unpadded), rel=1e-5)


def test_stray_endings_and_bad_steps_change_nothing(rows):
    trainer = pulled()
    with trainer.session() as session:
        assert session.process(None, 100, True) is None
        session.process([0, 0], 100)
        for step, cause in [
            (([0, np.nan], 1), "NaN"),
            (([0, 0, 0], 1), r"expected shape \(2,\)"),
            (([0, 0], np.inf), "the reward is inf"),
            (([0, 0], 1e30), "beyond the limit"),
            (([1e30, 0], 1), "beyond the limit"),
            ((None, 1), "missing"),
            (([0, 0], 1, "false"), "terminal must be true or false"),
        ]:
            with pytest.raises(ValueError, match=cause):
                session.process(*step)
        session.process([0, 0], 1)
        session.process(None, 2, True)
        session.process(None, 100, True)
    assert [(row["step"], row["score"], row["length"]) for row in rows("run")] == [("2", "3.0", "2")]
    with pytest.raises(RuntimeError, match="closed"):
        session.process([0, 0])


def test_a_session_learns_cartpole_and_the_run_resumes():
    env = gym.make("CartPole-v1")
    declared = {"observation_space": env.observation_space, "action_space": env.action_space, "name": "run"}
    trainer = A3CTrainer(**declared, target_score=100, steps=100_000, seed=0)
    with trainer.session() as session:
        while session.learning:
            play(session, env, 1)
        play(session, env, 1)
    assert trainer.global_t < 100_000
    assert evaluate(load_agent("run"), "CartPole-v1", seed=0).mean > 60
    assert A3CTrainer(**declared).global_t == trainer.global_t
    with pytest.raises(ValueError, match="serve RUN --play"):
        evaluate(load_agent("run"))


@pytest.mark.parametrize("algorithm", ["a3c-repeat", "a3c-sequence", "feudal"])
def test_the_policies_that_act_over_time_learn_from_sessions_too(algorithm, wait_for):
    updates = []
    trainer = Trainer(**SPACES, algorithm=algorithm, t_max=10, batch_size=2, xla=False, on_update=updates.append)
    with trainer.session() as session:
        with trainer.session() as leaving:
            play(leaving, toys.Constant(), 1)
        play(session, toys.Constant(), 3)
        assert wait_for(lambda: updates)[0].metrics["gradient_norm"] > 0


def test_a_stuck_learner_holds_up_no_answer_and_its_queue_stays_bounded(rows, wait_for, monkeypatch):
    updates, release, take = [], threading.Event(), Learner.next_rollout
    monkeypatch.setattr(Learner, "next_rollout", lambda *arguments: release.wait(60) and take(*arguments))
    trainer = pulled(batch_size=2, queue_size=4, on_update=updates.append)
    with trainer.session() as session:
        play(session, toys.Constant(), 40)  # 49 whole rollouts, of which the newest 4 wait
        release.set()
        wait_for(lambda: len(updates) == 2)
    assert [(update.metrics["queue_depth"], update.metrics["pull/dropped"]) for update in updates] == [(2, 45), (0, 45)]
    assert (trainer.global_t, len(rows("run"))) == (200, 40)


def test_short_sessions_fill_a_batch_between_them():
    updates = []
    trainer = pulled(batch_size=3, on_update=updates.append)
    for _ in range(3):
        assert not updates
        with trainer.session() as session:
            play(session, toys.Constant(length=4), 1)
    assert len(updates) == 1


@pytest.mark.parametrize("train_first", [True, False])
def test_sessions_come_and_go_while_train_runs(train_first, monkeypatch):
    trainer, results = pulled(steps=100), []
    thread = threading.Thread(target=lambda: results.append(trainer.train()))
    first = None if train_first else trainer.session()
    begun, take = threading.Event(), TrainingCoordinator.take
    monkeypatch.setattr(TrainingCoordinator, "take", lambda turns: (take(turns), begun.set())[0])
    thread.start()
    assert begun.wait(60)
    if first:
        first.close()
    for _ in range(2):
        with trainer.session() as session:
            play(session, toys.Constant(), 10)
    thread.join()
    assert (results[0].stopped_by, results[0].steps, results[0].episodes) == ("steps", 100, 20)


def test_a_failure_in_the_background_reaches_the_game(monkeypatch):
    trainer = pulled(batch_size=1)
    monkeypatch.setattr(Learner, "take_stats", lambda self: 1 / 0)
    with pytest.raises(TrainingError, match="ZeroDivisionError"), trainer.session() as session:
        while True:
            play(session, toys.Constant(), 1)


def test_a_program_that_never_closes_its_session_still_saves():
    program = """
from gymnasium import spaces
from a3c import A3CTrainer
session = A3CTrainer(observation_space=spaces.Discrete(2), action_space=spaces.Discrete(2), name="run").session()
for _ in range(11):
    session.process(0)
"""
    subprocess.run([sys.executable, "-c", program], env={"PYTHONPATH": str(ROOT)}, check=True)
    assert load_agent("run").step == 10


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"env": "CartPole-v1"}, "there is no env"),
        ({"action_space": 2}, "action_space must be a Gymnasium space, got 2"),
        ({"eval_every": 5}, "eval_every needs an environment"),
        ({"redis": "redis://localhost"}, "takes no redis"),
    ],
)
def test_what_pull_mode_cannot_do_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        pulled(**settings)


def test_a_trainer_with_an_environment_has_no_sessions(make_trainer):
    with pytest.raises(ValueError, match="pass observation_space and action_space"):
        make_trainer().session()
