"""What the methods with a Q network share: its heads and target, and the asynchronous methods' squared error."""

import math
from dataclasses import dataclass
from typing import ClassVar

from a3c.algorithms.protocol import Algorithm, GradientUpdate, Loss, Policy
from a3c.algorithms.replay import TargetSettings
from a3c.algorithms.reward_scale import from_rewards, to_rewards
from a3c.algorithms.samplers import Fresh, Recent, RecentSettings
from a3c.algorithms.value.exploration import EpsilonGreedy, EpsilonSettings, allowed, q_values
from a3c.losses.action_values import gather_action_values
from a3c.networks.network import Head, Network, NetworkSpec
from a3c.returns import masked_mean, reduced, rewards_and_discounts
from a3c.settings.config import setting
from trainer.compute.lazy import tf
from trainer.rollout import Rollout


@dataclass(frozen=True, kw_only=True)
class QSettings(EpsilonSettings, TargetSettings):
    dueling: bool = setting(False, "split Q into a value and advantages", fixed=True)


@dataclass(frozen=True, kw_only=True)
class AsynchronousQSettings(RecentSettings, QSettings):
    pass


def q_network(config: QSettings, policy: Policy) -> NetworkSpec:
    heads = policy.heads | ({"value": Head(1, 0.01)} if config.dueling else {})
    return NetworkSpec(heads, {"return": math.inf}, target_every=config.target_every)


class AsynchronousQ(Algorithm):
    """A subclass gives the targets."""

    Policy: ClassVar[type] = EpsilonGreedy
    config: AsynchronousQSettings
    extras: ClassVar[tuple[str, ...]] = ()

    def network(self) -> NetworkSpec:
        return q_network(self.config, self.policy)

    def updates(self) -> list[GradientUpdate]:
        again = GradientUpdate(self.loss, Recent(self.config), self.config.replays)
        return [GradientUpdate(self.loss, Fresh(self.extras)), again]

    def targets(self, rewards: tf.Tensor, discounts: tf.Tensor, later: tf.Tensor, rollout: Rollout) -> tf.Tensor:
        """[T, B], from the target network's Q values [T, B, K] of each step's next observation."""
        raise NotImplementedError

    def loss(self, network: Network, rollout: Rollout) -> Loss:
        config, target = self.config, network.target
        later = allowed(to_rewards(q_values(target.unroll(rollout)), target, config), rollout.observations)[1:]
        targets = self.targets(*rewards_and_discounts(rollout, config.gamma), later, rollout)
        errors = tf.stop_gradient(from_rewards(targets, network, config))
        errors -= gather_action_values(q_values(network.unroll(rollout))[:-1], rollout.actions)
        error = masked_mean(tf.square(errors), rollout.counted)
        total = reduced(error, config.loss_reduction, rollout.counted)
        return Loss(total, {"loss/total": total, "loss/value": error})
