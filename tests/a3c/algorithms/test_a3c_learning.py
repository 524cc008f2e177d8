"""Runs that really learn. One thread and a seed make each repeatable."""

import numpy as np
import pytest
import toys
from gymnasium import spaces

from a3c import A3CTrainer, evaluate, load_agent

pytestmark = pytest.mark.usefixtures("agents_without_xla")
VECTORS = spaces.Box(-np.inf, np.inf, (2,)), np.eye(2, dtype=np.float32)
QUICK = {"envs_per_thread": 16, "steps": 6_000, "learning_rate": 2e-3}


def images(shape, dtype, bright):
    cues = np.zeros((2, *shape), dtype)
    cues[0].flat[: cues[0].size // 3] = cues[1].flat[-cues[0].size // 3 :] = bright
    return spaces.Box(0, bright, shape, dtype), cues


def test_cartpole_is_learned_by_several_threads():
    result = A3CTrainer("CartPole-v1", threads=3, target_score=200, seed=0).train()
    assert result.stopped_by == "target_score"
    assert result.mean_score >= 200
    assert evaluate(load_agent(result.checkpoint), "CartPole-v1", episodes=10, seed=0).mean > 100


@pytest.mark.parametrize(("reward", "terminate", "value"), [(1, False, 10), (1, True, 1), (-1e6, False, -1e7)])
def test_a_time_limit_is_no_death(make_trainer, reward, terminate, value):
    options = {"reward": reward, "terminate": terminate, "length": 1 if terminate else 5}
    trainer = make_trainer(toys.Constant, env_kwargs=options, gamma=0.9, steps=12_000, learning_rate=5e-3)
    trainer.train()
    assert trainer.agent.value(np.zeros(2)) == pytest.approx(value, rel=0.03)


OBSERVATIONS = {
    "far from zero": (VECTORS[0], VECTORS[1] * 1e-2 + 100),
    "tiny grey": images((7, 7), np.uint8, 1),
    "float colour first": images((3, 30, 30), np.float32, 1e-3),
    "discrete": (spaces.Discrete(2, start=4), [4, 5]),
    "nested": (
        spaces.Dict(eye=images((8, 8, 3), np.uint8, 255)[0], rest=spaces.Tuple([spaces.MultiBinary(2), VECTORS[0]])),
        [{"eye": np.zeros((8, 8, 3), np.uint8), "rest": ([cue, 0], [0, 0])} for cue in (0, 1)],
    ),
}


@pytest.mark.parametrize(("name", "lstm"), [*((name, False) for name in OBSERVATIONS), ("nested", True)])
def test_every_kind_of_observation_is_learned_and_saved(make_trainer, name, lstm):
    def env():
        return toys.Match(*OBSERVATIONS[name])

    result = make_trainer(env, lstm=lstm, **QUICK).train()
    assert evaluate(load_agent(result.checkpoint), env, episodes=20, greedy=True).mean == 1


@pytest.mark.parametrize(
    ("space", "answers", "lstm"),
    [
        (spaces.Discrete(3, start=-5), (-5, -3), False),
        (spaces.MultiDiscrete([2, 4], start=[1, 10]), ([1, 13], [2, 10]), True),
        (spaces.MultiBinary(3), ([1, 0, 1], [0, 1, 1]), False),
        (spaces.Box(2, 5, (2,)), ([3, 4], [4, 3]), False),
        (spaces.Box(2, 5, (2,)), ([3, 4], [4, 3]), True),
    ],
    ids=str,
)
def test_every_kind_of_action_is_learned(make_trainer, space, answers, lstm):
    trainer = make_trainer(lambda: toys.Match(*VECTORS, space, answers), lstm=lstm, **QUICK | {"steps": 12_000})
    trainer.train()
    assert evaluate(trainer.agent, episodes=20, greedy=True).mean > 0.9


@pytest.mark.parametrize("scale", [1e-8, 1e9])
def test_rewards_of_any_scale_are_learned(make_trainer, scale):
    trainer = make_trainer(lambda: toys.Match(*VECTORS, scale=scale), **QUICK)
    assert trainer.train().mean_score >= 0.9 * scale
    assert trainer.agent.value(VECTORS[1][0]) == pytest.approx(scale, rel=0.15)


@pytest.mark.parametrize("optimizer", ["adam", "adamax", "momentum"])
def test_the_other_optimizers_learn(make_trainer, optimizer):
    rate = 0.05 if optimizer == "momentum" else 0.005
    trainer = make_trainer(lambda: toys.Match(*VECTORS), optimizer=optimizer, **QUICK | {"learning_rate": rate})
    assert trainer.train().mean_score >= 0.9


@pytest.mark.parametrize(
    ("settings", "solved"), [({"lstm": True}, True), ({"frame_stack": 5}, True), ({}, False)], ids=str
)
def test_recall_needs_a_memory(make_trainer, settings, solved):
    trainer = make_trainer(toys.Recall, **QUICK | {"steps": 30_000, "t_max": 8}, **settings)
    agent = load_agent(trainer.train().checkpoint, env=toys.Recall)
    score = evaluate(agent, episodes=200, greedy=True, seed=0).mean
    assert score == 1 if solved else score < 0.65


def test_a_mask_is_honoured_in_training_and_in_play(make_trainer):
    trainer = make_trainer(toys.Masked, action_mask=True, **QUICK)
    trainer.train()
    assert trainer.agent.act(0, greedy=True, action_mask=[1, 0, 0, 1, 0]) == 3
    assert evaluate(trainer.agent, episodes=30, seed=0).mean > 7 * 2.7  # random play gets 2 a step, the best 3
    with pytest.raises(RuntimeError, match="no action_mask"):
        trainer.agent.act(0)


def test_taxi_never_tries_a_forbidden_pickup(make_trainer, rows):
    trainer = make_trainer("Taxi-v4", action_mask=True, steps=1_000)
    trainer.train()
    scores = [float(row["score"]) for row in rows(trainer.config.name)]
    assert scores
    assert min(scores) >= -200  # each would cost 10
