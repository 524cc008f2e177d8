"""Advantage actor-critic (Mnih 2016, arXiv:1602.01783) with generalised advantage estimation.

With V-trace's weights and a lambda of 1, the loss is also IMPALA's (Espeholt 2018, arXiv:1802.01561).
"""

from dataclasses import dataclass
from typing import ClassVar

from a3c.algorithms.actor_critic import compute_actor_critic_loss
from a3c.algorithms.protocol import Algorithm, GradientUpdate, Loss
from a3c.algorithms.reward_scale import from_rewards, scaled
from a3c.algorithms.samplers import Fresh, Recent, RecentSettings
from a3c.algorithms.stochastic_policy import (
    CriticSettings,
    Decisions,
    PenaltySettings,
    PolicyGradientSettings,
    StochasticPolicy,
)
from a3c.losses.health import dead_units
from a3c.networks.network import Network
from a3c.returns import advantages, masked_mean, masked_moments, rewards_and_discounts
from a3c.settings.config import Config, setting
from game.actions import ActionCodec
from trainer.compute.lazy import tf
from trainer.rollout import Rollout


@dataclass(frozen=True, kw_only=True)
class A3CSettings(RecentSettings, PenaltySettings, CriticSettings, PolicyGradientSettings):
    vtrace: bool = setting(True, "correct for steps that older weights played")
    normalize_advantages: bool = setting(False, "divide advantages by their running size")
    trust_region: float | None = setting(
        None, "how far replays may move an action's log-probability", above=0, high=100, later=True
    )


class A3C(Algorithm):
    Settings: ClassVar[type] = A3CSettings
    Policy: ClassVar[type] = StochasticPolicy
    config: A3CSettings

    def __init__(self, config: Config, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.tracked["advantage"] = 100

    def updates(self) -> list[GradientUpdate]:
        # The second is not in the paper: a gradient costs less than the steps behind it, so learn from them again.
        return [GradientUpdate(self.loss, Fresh()), GradientUpdate(self.loss, Recent(self.config), self.config.replays)]

    def loss(self, network: Network, rollout: Rollout) -> Loss:
        outputs = network.unroll(rollout)
        decisions = self.policy.decisions(network, outputs, rollout)
        loss, _ = self.actor_critic_loss(network, rollout, outputs["value"][..., 0], decisions)
        loss.metrics["dead_units"] = dead_units(outputs["features"])
        return loss

    def actor_critic_loss(
        self, network: Network, rollout: Rollout, values: tf.Tensor, decisions: Decisions
    ) -> tuple[Loss, tf.Tensor]:
        """-log pi(a) A + value_weight (R - V)^2 - entropy_beta H. values: [T + 1, B]. Also returns A [T, B]."""
        config, metrics = self.config, {}
        rewards, discounts = rewards_and_discounts(rollout, config.gamma)
        rewards = from_rewards(rewards, network, config)
        weights, lambda_ = self.importance_weights(decisions), config.gae_lambda
        decided = decisions.get_mask(rollout.counted)
        if decisions.made is not None:
            # A lambda of 1 inside a decision cancels the values there: k steps count as one, discounted by gamma^k.
            lambda_ = tf.where(tf.concat([decisions.made[1:], decisions.made[:1]], 0), lambda_, 1.0)
            metrics["decisions_per_step"] = tf.reduce_mean(tf.cast(decisions.made, tf.float32))
        estimates = tf.stop_gradient(values)
        returns = estimates[:-1] + advantages(rewards, discounts, estimates, 1.0, weights)
        advantage = advantages(rewards, discounts, estimates, lambda_, weights)
        moments = {"advantage": masked_moments(advantage, decided)}
        if config.normalize_advantages:
            advantage = scaled(advantage, network.moments["advantage"].root_mean_square())

        objective = decisions.log_probability * self.mask_advantages(advantage, decisions, decided)
        loss = compute_actor_critic_loss(
            self.policy,
            network,
            decisions,
            objective=objective,
            returns=returns,
            values=values[:-1],
            counted=rollout.counted,
        )
        return Loss(loss.total, loss.metrics | metrics, moments), advantage

    def importance_weights(self, decisions: Decisions) -> tf.Tensor:
        """V-trace's min(1, pi / mu). They are 1 for a rollout that these very weights played."""
        if not self.config.vtrace:
            return 1.0
        weights = tf.exp(tf.minimum(tf.stop_gradient(decisions.log_probability) - decisions.behaviour, 0.0))
        return weights if decisions.made is None else tf.where(decisions.made, weights, 1.0)

    def mask_advantages(self, advantage: tf.Tensor, decisions: Decisions, decided: tf.Tensor) -> tf.Tensor:
        """Centred, and 0 where the policy has already moved far enough in the direction that it asks for."""
        if self.config.trust_region is None:
            return advantage
        advantage -= masked_mean(advantage, decided)
        moved = tf.stop_gradient(decisions.log_probability) - decisions.behaviour
        return tf.where(moved * tf.sign(advantage) > self.config.trust_region, 0.0, advantage)

    def decisions(self, outputs: tf.Tensor, rollout: Rollout) -> Decisions:
        """For a subclass with a loss of its own. outputs: the policy head's, [T + 1, B, size]."""
        return self.policy.evaluate_actions(outputs, rollout)
