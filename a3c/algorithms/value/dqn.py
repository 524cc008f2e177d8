"""DQN (Mnih 2015) with double Q (van Hasselt 2015, arXiv:1509.06461) and n-step targets.

With a bonus, the target is mixed with the whole episode's return (Bellemare 2016, arXiv:1606.01868).
"""

import math
from dataclasses import dataclass

from a3c.algorithms.protocol import Algorithm, GradientUpdate, Loss
from a3c.algorithms.replay import Replay, ReplaySettings
from a3c.algorithms.reward_scale import from_rewards, to_rewards
from a3c.algorithms.value.action_values import QSettings, q_network
from a3c.algorithms.value.exploration import EpsilonGreedy, allowed, q_values
from a3c.losses.action_values import gather_action_values, huber
from a3c.networks.network import Network, NetworkSpec
from a3c.settings.config import setting
from game.actions import ActionCodec
from trainer.compute.lazy import tf
from trainer.memory.replay_memory import Transitions


@dataclass(frozen=True, kw_only=True)
class DQNSettings(ReplaySettings, QSettings):
    double_q: bool = setting(True, "let the online network pick the action that the target values")
    monte_carlo: float | None = setting(
        None, "the episode's return's share in DQN's target; by default 0.1 with a bonus", low=0, high=1
    )


class DQN(Algorithm):
    Settings, Policy, unused = DQNSettings, EpsilonGreedy, ("loss_reduction",)

    def __init__(self, config: DQNSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self._mix = 0.1 * (config.bonus != "none") if config.monte_carlo is None else config.monte_carlo

    def network(self) -> NetworkSpec:
        return q_network(self.config, self.policy)

    def updates(self) -> list[GradientUpdate]:
        replay = Replay(self.config, horizon=math.inf if self._mix else 0)
        return [GradientUpdate(self.loss, replay, self.config.memory_updates)]

    def loss(self, network: Network, batch: Transitions) -> Loss:
        config, after = self.config, batch.next_observations
        later = to_rewards(q_values(network.target.single(after)), network.target, config)
        judge = q_values(network.single(after)) if config.double_q else later
        best = tf.argmax(allowed(judge, after), -1)[:, None]
        targets = batch.rewards + batch.discounts * gather_action_values(later, best)
        targets = tf.where(batch.has_return, (1 - self._mix) * targets + self._mix * batch.returns, targets)
        q = q_values(network.single(batch.observations))
        errors = tf.stop_gradient(from_rewards(targets, network, config)) - gather_action_values(q, batch.actions)
        loss = tf.reduce_mean(huber(errors))
        return Loss(loss, {"loss/total": loss})
