"""Asynchronous n-step Q-learning (Mnih 2016, arXiv:1602.01783, algorithm S2)."""

from a3c.algorithms.value.action_values import AsynchronousQ, AsynchronousQSettings
from a3c.returns import n_step_returns
from trainer.compute.lazy import tf
from trainer.rollout import Rollout


class NStepQ(AsynchronousQ):
    Settings = AsynchronousQSettings

    def targets(self, rewards: tf.Tensor, discounts: tf.Tensor, later: tf.Tensor, rollout: Rollout) -> tf.Tensor:
        """Each step looks as far as the end of its rollout."""
        return n_step_returns(rewards, discounts, tf.reduce_max(later[-1], -1))
