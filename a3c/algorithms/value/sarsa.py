"""Asynchronous one-step Sarsa (Mnih 2016, arXiv:1602.01783): it learns the value of its own exploring play."""

import numpy as np

from a3c.algorithms.protocol import PolicyStep, Tensors, ThreadProgress
from a3c.algorithms.value.action_values import AsynchronousQ, AsynchronousQSettings
from a3c.algorithms.value.exploration import EpsilonGreedy
from a3c.losses.action_values import gather_action_values
from a3c.networks.distributions import FORBIDDEN, Random
from a3c.networks.network import Network, State
from trainer.compute.lazy import tf
from trainer.rollout import Rollout


class ExpectedValues(EpsilonGreedy):
    """No action follows a time limit, so in training a value is the mean over the actions that could have."""

    def noise(self, random: Random, batch: int, progress: ThreadProgress | None) -> Tensors:
        return super().noise(random, batch, progress) | {
            "epsilon": np.float32(self.epsilon(progress) if progress else 0)
        }

    def step(self, network: Network, observation: Tensors, state: State, noise: Tensors) -> PolicyStep:
        step = super().step(network, observation, state, noise)
        open_to = tf.cast(step.parameters > FORBIDDEN / 2, tf.float32)
        at_random = tf.reduce_sum(step.parameters * open_to, 1) / tf.maximum(tf.reduce_sum(open_to, 1), 1)
        return step._replace(values=step.values + noise["epsilon"] * (at_random - step.values))


class Sarsa(AsynchronousQ):
    Settings, Policy, extras = AsynchronousQSettings, ExpectedValues, ("next_action",)

    def targets(self, rewards: tf.Tensor, discounts: tf.Tensor, later: tf.Tensor, rollout: Rollout) -> tf.Tensor:
        played_next = tf.concat([rollout.actions[1:], rollout.extras["next_action"]], 0)
        return rewards + discounts * gather_action_values(later, played_next)
