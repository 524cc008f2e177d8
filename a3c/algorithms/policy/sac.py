"""Soft actor-critic (Haarnoja 2018, arXiv:1812.05905), with two critics and a learned temperature.

The three losses are added up, and each is cut off from the weights of the other two.
"""

from __future__ import annotations  # evaluating a field's annotation would import TensorFlow

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from a3c.algorithms.protocol import Algorithm, GradientUpdate, Loss, Policy, PolicyStep, Tensors, ThreadProgress
from a3c.algorithms.replay import Replay, ReplaySettings, TargetSettings
from a3c.algorithms.requirements import require
from a3c.algorithms.reward_scale import from_rewards, to_rewards
from a3c.algorithms.samplers import Feed
from a3c.networks.distributions import Gaussian, Random
from a3c.networks.encoders import activated
from a3c.networks.layers import RELU_GAIN, Layers, layer_norm
from a3c.networks.network import Network, NetworkSpec, State
from a3c.settings.config import setting
from a3c.settings.errors import ConfigError
from game.actions import ActionCodec
from game.interface import Interface
from trainer.compute.lazy import tf
from trainer.memory.replay_memory import Transitions
from trainer.rollout import Rollout

Weights = list[tuple["tf.Variable", "tf.Variable"]]  # the kernel and the bias of each layer


@dataclass(frozen=True, kw_only=True)
class SACSettings(ReplaySettings, TargetSettings):
    temperature: float = setting(0.1, "the first weight of the entropy, which is then learned", above=0, high=1000)
    target_entropy: float = setting(-1.0, "the entropy that it aims at, for each entry of an action", low=-100, high=1)


class Parts(NamedTuple):
    actor: Weights
    critics: tuple[Weights, Weights]
    log_temperature: tf.Variable


class Noisy(NamedTuple):
    """A batch, with the noise [2, N, D] for new actions at its two ends."""

    steps: Transitions
    noise: tf.Tensor


class SquashedPolicy(Policy):
    """The action is the tanh of a Gaussian's sample, so it always lies within the bounds."""

    config: SACSettings

    def __init__(self, config: SACSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.size: int = actions.sample_shape[0]
        self.gaussian, self.heads = Gaussian(self.size), {}
        self.shape = self.gaussian.shape

    def check(self, interface: Interface, route: str | None) -> None:
        if interface.actions.discrete:
            fault = f"needs continuous actions, but the action space is {interface.action_space}"
            raise ConfigError(f"{self.config.algorithm} {fault}; use a3c")
        require(self.config, "shared_encoder", True, "its actor and its critics have their own layers behind it")

    def own_layers(self, layers: Layers, features: int) -> Parts:
        def mlp(name: str, inputs: int, outputs: int) -> Weights:
            units = self.config.hidden_size or 256
            shapes = (inputs, units, RELU_GAIN), (units, units, RELU_GAIN), (units, outputs, 0.01)
            return [
                (
                    layers.kernel(f"{name}/dense{index}/kernel", (rows, columns), gain),
                    layers.variable(f"{name}/dense{index}/bias", np.zeros(columns, np.float32)),
                )
                for index, (rows, columns, gain) in enumerate(shapes)
            ]

        critics = mlp("critic0", features + self.size, 1), mlp("critic1", features + self.size, 1)
        start = np.array(math.log(self.config.temperature), np.float32)
        return Parts(mlp("actor", features, 2 * self.size), critics, layers.variable("log_temperature", start))

    def noise(self, random: Random, batch: int, progress: ThreadProgress | None) -> Tensors:
        return {"action": self.gaussian.noise(random, batch)}

    def step(self, network: Network, observation: Tensors, state: State, noise: Tensors) -> PolicyStep:
        features = network.single(observation)["features"]
        parameters = self.parameters(network, features)
        actions, likeliest = tf.tanh(self.gaussian.sample(parameters, noise["action"])), tf.tanh(parameters[:, 0])
        values = to_rewards(self.q(network.own.critics[:1], features, likeliest)[0], network, self.config)
        return PolicyStep(actions, parameters, values, state, {"means": likeliest})

    def compare(self, before: np.ndarray, after: np.ndarray) -> dict[str, float]:
        return {"kl": float(np.mean(self.gaussian.divergence(before, after)))}

    def parameters(self, network: Network, features: tf.Tensor) -> tf.Tensor:
        return self.gaussian.parameters(self._through(network.own.actor, features, normalised=False), None)

    def draw(self, network: Network, features: tf.Tensor, noise: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Actions [N, D] that are differentiable in the actor's weights, and their log-densities [N]."""
        parameters = self.parameters(network, tf.stop_gradient(features))
        raw = self.gaussian.sample(parameters, noise)
        log_slope = 2 * (math.log(2) - raw - tf.nn.softplus(-2 * raw))  # log(1 - tanh^2), without its rounding
        return tf.tanh(raw), self.gaussian.log_probability(parameters, raw) - tf.reduce_sum(log_slope, -1)

    def q(self, critics: tuple[Weights, ...], features: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
        """[critics, N], in the network's unit."""
        x = tf.concat([features, actions], 1)
        return tf.stack([self._through(one, x, normalised=self.config.layer_norm)[:, 0] for one in critics])

    def _through(self, weights: Weights, x: tf.Tensor, *, normalised: bool) -> tf.Tensor:
        for kernel, bias in weights[:-1]:
            x = tf.matmul(x, kernel) + bias
            x = activated(layer_norm(x) if normalised else x, self.config)
        return tf.matmul(x, weights[-1][0]) + weights[-1][1]


class NoisyReplay(Replay):
    """The noise comes with the batch, as XLA ignores seeds."""

    def feed(self, thread: int, random: np.random.Generator) -> Feed:
        add, draw = super().feed(thread, random)
        return Feed(add, lambda: (steps := draw()) and _with_noise(steps, random))

    def blank(self, rollout: Rollout, interface: Interface) -> Any:
        return _with_noise(super().blank(rollout, interface), np.random.default_rng(0))


def _with_noise(steps: Transitions, random: np.random.Generator) -> Noisy:
    return Noisy(steps, random.standard_normal((2, *steps.actions.shape), np.float32))


class SAC(Algorithm):
    Settings, Policy, unused = SACSettings, SquashedPolicy, ("loss_reduction", "deviation")

    def network(self) -> NetworkSpec:
        return super().network()._replace(target_every=self.config.target_every)

    def updates(self) -> list[GradientUpdate]:
        return [GradientUpdate(self.loss, NoisyReplay(self.config), self.config.memory_updates)]

    def loss(self, network: Network, batch: Noisy) -> Loss:
        """With a temperature t, new actions a' and a, and the lesser of the two critics:

        critics: (r + gamma (Q_target(s', a') - t log pi(a')) - Q(s, played))^2 / 2
        actor: t log pi(a) - Q(s, a)
        temperature: log t (entropy - target entropy)
        """
        config, policy, target, (steps, noise) = self.config, self.policy, network.target, batch
        temperature = tf.stop_gradient(tf.exp(network.own.log_temperature))

        after = steps.next_observations
        next_actions, next_log_density = policy.draw(network, network.single(after)["features"], noise[1])
        later = tf.reduce_min(policy.q(target.own.critics, target.single(after)["features"], next_actions), 0)
        later = to_rewards(later - temperature * next_log_density, target, config)
        targets = tf.stop_gradient(from_rewards(steps.rewards + steps.discounts * later, network, config))
        features = network.single(steps.observations)["features"]
        q = policy.q(network.own.critics, features, steps.actions)
        critic_loss = tf.reduce_sum(tf.reduce_mean(tf.square(targets - q), 1)) / 2

        actions, log_density = policy.draw(network, features, noise[0])
        frozen, seen = tf.nest.map_structure(tf.stop_gradient, (network.own.critics, features))
        actor_loss = tf.reduce_mean(temperature * log_density - tf.reduce_min(policy.q(frozen, seen, actions), 0))

        entropy = -tf.stop_gradient(tf.reduce_mean(log_density))
        temperature_loss = network.own.log_temperature * (entropy - config.target_entropy * policy.size)
        metrics = {"loss/value": critic_loss, "loss/policy": actor_loss, "loss/temperature": temperature_loss}
        total = tf.add_n(list(metrics.values()))
        return Loss(total, metrics | {"loss/total": total, "entropy": entropy, "temperature": temperature})
