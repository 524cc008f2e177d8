"""Proximal policy optimisation (Schulman 2017, arXiv:1707.06347) with the clipped objective."""

from dataclasses import dataclass

from a3c.algorithms.actor_critic import compute_actor_critic_loss
from a3c.algorithms.protocol import Algorithm, GradientUpdate, Loss
from a3c.algorithms.reward_scale import from_rewards
from a3c.algorithms.samplers import Fresh, Minibatches
from a3c.algorithms.stochastic_policy import CriticSettings, PenaltySettings, PolicyGradientSettings, StochasticPolicy
from a3c.losses.health import dead_units
from a3c.networks.network import Network
from a3c.returns import advantages, masked_mean, masked_moments, rewards_and_discounts
from a3c.settings.config import setting
from trainer.compute.lazy import tf
from trainer.rollout import Rollout

_LARGEST_LOG_RATIO = 20.0  # a narrow Gaussian that has moved would otherwise overflow the ratio


@dataclass(frozen=True, kw_only=True)
class PPOSettings(PenaltySettings, CriticSettings, PolicyGradientSettings):
    clip_range: float = setting(0.2, "how far from 1 an action's probability ratio is still rewarded", above=0, high=10)
    epochs: int = setting(4, "passes over each rollout in minibatches", low=1, high=1000)
    minibatches: int = setting(4, "updates in a pass; each takes a share of the environments", low=1, high=1024)


class PPO(Algorithm):
    Settings, Policy = PPOSettings, StochasticPolicy
    config: PPOSettings

    def updates(self) -> list[GradientUpdate]:
        count = min(self.config.minibatches, self.config.trajectories_in_batch)
        passes = GradientUpdate(self.loss, Minibatches(self.config, count), self.config.epochs * count)
        return [GradientUpdate(self.first_loss, Fresh()), passes]

    def first_loss(self, network: Network, rollout: Rollout) -> Loss:
        """On the whole rollout. The policy has not moved yet, so how far it moves is logged from the minibatches."""
        total, metrics, _ = self.loss(network, rollout)
        return Loss(total, {name: metrics[name] for name in metrics if not name.startswith("minibatch/")})

    def loss(self, network: Network, rollout: Rollout) -> Loss:
        """-min(r A, clip(r) A) + value_weight (R - V)^2 - entropy_beta H, where r = pi(a) / pi_old(a).

        A and R are computed anew for each batch, from the values as they are now.
        """
        config, counted, outputs = self.config, rollout.counted, network.unroll(rollout)
        values, decisions = outputs["value"][..., 0], self.policy.decisions(network, outputs, rollout)
        rewards, discounts = rewards_and_discounts(rollout, config.gamma)
        estimates = tf.stop_gradient(values)
        advantage = advantages(from_rewards(rewards, network, config), discounts, estimates, config.gae_lambda)
        returns = estimates[:-1] + advantage
        mean, variance = masked_moments(advantage, counted)
        advantage = (advantage - mean) / (tf.sqrt(variance) + 1e-8)

        log_ratio = tf.minimum(decisions.log_probability - decisions.behaviour, _LARGEST_LOG_RATIO)
        ratio = tf.exp(log_ratio)
        clipped = tf.clip_by_value(ratio, 1 - config.clip_range, 1 + config.clip_range)
        objective = tf.minimum(ratio * advantage, clipped * advantage)
        total, metrics, _ = compute_actor_critic_loss(
            self.policy, network, decisions, objective=objective, returns=returns, values=values[:-1], counted=counted
        )
        metrics["dead_units"] = dead_units(outputs["features"])
        metrics["minibatch/kl"] = masked_mean(ratio - 1 - log_ratio, counted)
        metrics["minibatch/clipped"] = masked_mean(tf.cast(tf.not_equal(ratio, clipped), tf.float32), counted)
        return Loss(total, metrics)
