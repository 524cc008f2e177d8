"""PPO. test_combinations.py runs it with every space, command and route."""

import math

import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces
from parts import SMALL, build_run, collector_of, play, tensors

from a3c import Trainer, evaluate, load_agent
from trainer.storage.checkpoint_file import read_checkpoint

pytestmark = pytest.mark.usefixtures("agents_without_xla")
PLAIN = {"normalize_rewards": False, "gamma": 0.9, "gae_lambda": 0.5, "value_weight": 0.3, "entropy_beta": 0.1}


def density(outputs, action, continuous):
    """The probability of an action, and the entropy, from the policy head's outputs."""
    if not continuous:
        chances = np.exp(outputs) / np.exp(outputs).sum()
        return chances[action[0]], -chances @ np.log(chances)
    mean, variance = outputs[0], math.log(1 + math.exp(outputs[1])) + 1e-4
    chance = math.exp(-((action[0] - mean) ** 2) / (2 * variance)) / math.sqrt(2 * math.pi * variance)
    return chance, 0.5 * math.log(2 * math.pi * math.e * variance)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_the_loss_matches_a_plain_loop(env):
    run = build_run(env, algorithm="ppo", t_max=30, clip_range=0.2, env_kwargs={"max_episode_steps": 20}, **PLAIN)
    rollout, network = play(collector_of(run)), run.route.actors[0].local_network
    then = network.unroll(tensors(rollout))["policy"].numpy().astype(float)
    kernel = network.variables["heads/policy/kernel"]
    kernel.assign(np.random.default_rng(0).normal(0, 0.08, kernel.shape))  # no longer the policy that played
    now, values = (network.unroll(tensors(rollout))[head].numpy().astype(float) for head in ("policy", "value"))
    assert rollout.truncated.any() and rollout.terminated.any() == (env == "CartPole-v1")

    steps = []
    for b in range(4):
        advantage = 0.0
        for t in reversed(range(30)):
            following = values[t + 1, b, 0]
            if rollout.restarted[t, b]:
                advantage, following = 0.0, rollout.final_values[t, b]
            advantage = rollout.rewards[t, b] + 0.9 * following - values[t, b, 0] + 0.9 * 0.5 * advantage
            (new, entropy), (old, _) = (density(x[t, b], rollout.actions[t, b], "Pend" in env) for x in (now, then))
            steps.append((advantage, new / old, entropy))
    raw, ratios, entropies = np.array(steps).T
    gains = [
        min(ratio, 1.2) * advantage if advantage > 0 else max(ratio, 0.8) * advantage
        for advantage, ratio in zip((raw - raw.mean()) / raw.std(), ratios, strict=True)
    ]
    assert (ratios > 1.2).any() and (ratios < 0.8).any() and (abs(ratios - 1) < 0.2).any()
    metrics = run.model.algorithm.loss(network, tensors(rollout)).metrics
    assert float(metrics["loss/policy"]) == pytest.approx(-np.mean(gains), abs=1e-5)
    expected = -np.mean(gains) + 0.3 * np.mean(raw**2) - 0.1 * entropies.mean()
    assert float(metrics["loss/total"]) == pytest.approx(expected, rel=1e-4)
    assert float(metrics["minibatch/clipped"]) == pytest.approx(np.mean(abs(ratios - 1) > 0.2))


@pytest.mark.parametrize(("lead", "pushed"), [(0.2, True), (1.0, False)])
def test_an_action_that_has_gained_enough_is_pushed_no_further(lead, pushed):
    """Action 0 pays. With its logit ahead by 1, the ratios are 1.46 and 0.54."""
    run = build_run(lambda: toys.Match(spaces.Discrete(2), (0, 0), answers=(0, 0)), algorithm="ppo", **PLAIN)
    rollout, network = play(collector_of(run)), run.route.actors[0].local_network
    bias = network.variables["heads/policy/bias"]
    bias.assign([lead, 0])
    with tf.GradientTape() as tape:
        loss = run.model.algorithm.loss(network, tensors(rollout)).metrics["loss/policy"]
    slope = float(tape.gradient(loss, bias)[0])
    assert slope < -0.1 if pushed else slope == 0


@pytest.mark.parametrize(("minibatches", "updates"), [(2, 2), (9, 4)])  # there are only 4 environments
def test_each_rollout_gives_one_update_and_then_those_of_its_epochs(minibatches, updates):
    trainer = Trainer("CartPole-v1", algorithm="ppo", epochs=3, minibatches=minibatches, **SMALL | {"steps": 48})
    assert read_checkpoint(trainer.train().checkpoint).arrays["optimizer/count"] == 2 * (1 + 3 * updates) + 1


def test_it_learns_cartpole_on_two_threads(events):
    trainer = Trainer("CartPole-v1", algorithm="ppo", threads=2, target_score=200, steps=100_000, seed=0, name="run")
    assert trainer.train().stopped_by == "target_score"
    assert evaluate(load_agent("run"), episodes=5, seed=0).mean > 100
    assert max(point.value for point in events("run").Scalars("minibatch/kl")) > 1e-5


def test_its_lstm_recalls_a_cue():
    settings = SMALL | {"envs_per_thread": 16, "t_max": 8, "steps": 10_000}
    trainer = Trainer(toys.Recall, algorithm="ppo", lstm=True, **settings)
    trainer.train()
    assert evaluate(trainer.agent, episodes=50, greedy=True, seed=0).mean == 1


def test_it_learns_from_pixels():
    cues = np.zeros((2, 9, 9), np.uint8)
    cues[0, 1, 1] = cues[1, 7, 7] = 255
    trainer = Trainer(
        lambda: toys.Match(spaces.Box(0, 255, (9, 9), np.uint8), cues), algorithm="ppo", **SMALL | {"steps": 1000}
    )
    assert trainer.train().mean_score >= 0.9
