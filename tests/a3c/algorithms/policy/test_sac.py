"""SAC's three losses beside a plain calculation, and a task that it learns."""

import math
from functools import partial

import numpy as np
import pytest
import tensorflow as tf
import toys
from gymnasium import spaces
from parts import build_run, tensors

from a3c import Trainer, evaluate
from a3c.algorithms.policy.sac import Noisy
from trainer.memory.replay_memory import Transitions

COUNT = 5


@pytest.fixture
def case():
    """A network and its target with unrelated weights, and a batch."""
    plain = {"normalize_observations": False, "normalize_rewards": False, "layer_norm": False, "activation": "relu"}
    run = build_run(toys.Walk, algorithm="sac", env_kwargs={"actions": "continuous"}, hidden_size=6, **plain)
    network, random = run.server.network, np.random.default_rng(0)
    for variable in *network.get_vars(), *network.target.get_vars():
        variable.assign(random.normal(0, 0.4, variable.shape).astype(np.float32))
    seen, after = ({"vector": random.normal(size=(COUNT, 3)).astype(np.float32)} for _ in range(2))
    actions, rewards = random.uniform(-1, 1, (COUNT, 2)).astype(np.float32), np.arange(COUNT, dtype=np.float32)
    steps = Transitions(seen, actions, rewards, np.float32([0.9, 0.81, 0, 0.9, 0.9]), after, rewards, rewards > 9)
    return run.model.algorithm, network, Noisy(steps, random.normal(size=(2, COUNT, 2)).astype(np.float32))


def by_hand(weights, target, batch):
    """The losses of the critics, the actor and the temperature, in float64."""

    def mlp(own, name, x):
        for index in range(3):
            x = x @ own[f"{name}/dense{index}/kernel"] + own[f"{name}/dense{index}/bias"]
            x = np.maximum(x, 0) if index < 2 else x
        return x

    def draw(state, noise):
        mean, raw = np.split(mlp(weights, "actor", state), 2)
        deviation = np.sqrt(np.log(1 + np.exp(raw)) + 1e-4)
        action = np.tanh(mean + deviation * noise)
        density = np.exp(-(noise**2) / 2) / (deviation * math.sqrt(2 * math.pi)) / (1 - action**2)
        return action, np.log(density.prod())

    def q(own, state, action):
        return [mlp(own, f"critic{index}", np.concatenate([state, action]))[0] for index in (0, 1)]

    (steps, noise), temperature, rows = batch, math.exp(weights["log_temperature"]), []
    for n in range(COUNT):
        state, after = steps.observations["vector"][n], steps.next_observations["vector"][n]
        action, log_density = draw(after, noise[1, n])
        wanted = steps.rewards[n] + steps.discounts[n] * (min(q(target, after, action)) - temperature * log_density)
        critics = sum((wanted - value) ** 2 / 2 for value in q(weights, state, steps.actions[n]))
        action, log_density = draw(state, noise[0, n])
        actor = temperature * log_density - min(q(weights, state, action))
        rows.append((critics, actor, weights["log_temperature"] * (2 - log_density)))
    return np.mean(rows, 0)


def test_each_loss_is_the_plain_one_and_moves_only_its_own_weights(case):
    algorithm, network, batch = case
    weights, target = (
        {n: v.numpy().astype(float) for n, v in net.trainable.items()} for net in (network, network.target)
    )
    with tf.GradientTape() as tape:
        loss = algorithm.loss(network, tensors(batch))
    found = [float(loss.metrics[f"loss/{name}"]) for name in ("value", "policy", "temperature")]
    assert found == pytest.approx(by_hand(weights, target, batch), rel=1e-4)

    random = np.random.default_rng(1)
    for name, gradient in tape.gradient(loss.total, network.trainable).items():
        own = ["critic", "actor", "log_temperature"].index(name.partition("/")[0].rstrip("01"))
        nudge = 1e-6 * random.normal(size=gradient.shape)
        up, down = (by_hand(weights | {name: weights[name] + way * nudge}, target, batch)[own] for way in (1, -1))
        assert np.sum(gradient.numpy() * nudge) == pytest.approx((up - down) / 2, rel=1e-2, abs=1e-11), name


def test_it_learns_amounts_that_depend_on_the_state_and_keeps_to_its_entropy(agents_without_xla):
    space, updates = spaces.Box(2, 5, (2,)), []
    game = partial(toys.Match, spaces.Discrete(2), [0, 1], space, ([3, 4], [4, 2.5]))
    quick = {"steps": 2000, "memory_start": 100, "memory_updates": 16, "memory_batch": 32, "hidden_size": 32}
    trainer = Trainer(game, algorithm="sac", threads=1, seed=0, learning_rate=3e-3, on_update=updates.append, **quick)
    trainer.train()
    assert evaluate(trainer.agent, episodes=10, greedy=True, seed=0).mean > 0.9  # random play has 0.3
    assert updates[-1].metrics["entropy"] == pytest.approx(-2, abs=0.7)
