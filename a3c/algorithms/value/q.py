"""Asynchronous one-step Q-learning (Mnih 2016, arXiv:1602.01783, algorithm 1)."""

from a3c.algorithms.value.action_values import AsynchronousQ, AsynchronousQSettings
from trainer.compute.lazy import tf
from trainer.rollout import Rollout


class OneStepQ(AsynchronousQ):
    Settings = AsynchronousQSettings

    def targets(self, rewards: tf.Tensor, discounts: tf.Tensor, later: tf.Tensor, rollout: Rollout) -> tf.Tensor:
        return rewards + discounts * tf.reduce_max(later, -1)
