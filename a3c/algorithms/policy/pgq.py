"""PGQ (O'Donoghue 2016, arXiv:1611.01626): A3C, and Q-learning from replay on the Q values that its policy implies."""

from dataclasses import dataclass
from typing import Any

from a3c.algorithms.a3c import A3C, A3CSettings
from a3c.algorithms.protocol import GradientUpdate, Loss
from a3c.algorithms.replay import Replay, ReplaySettings
from a3c.algorithms.requirements import require_discrete
from a3c.algorithms.reward_scale import from_rewards, to_rewards
from a3c.networks.network import Network
from game.interface import Interface
from game.observations import MASK
from trainer.compute.lazy import tf
from trainer.memory.replay_memory import Transitions

_WEIGHT = 0.5  # beside A3C's loss


@dataclass(frozen=True, kw_only=True)
class PGQSettings(ReplaySettings, A3CSettings):
    pass


class PGQ(A3C):
    Settings = PGQSettings
    config: PGQSettings

    @classmethod
    def check(cls, config: Any, interface: Interface, route: str | None) -> None:
        require_discrete(config, interface, one_choice=False)

    def updates(self) -> list[GradientUpdate]:
        return [*super().updates(), GradientUpdate(self.replay_loss, Replay(self.config), self.config.memory_updates)]

    def replay_loss(self, network: Network, batch: Transitions) -> Loss:
        """With Q = alpha (log pi + H) + V, the error d moves both log pi and V."""
        alpha = self.config.entropy_beta
        if self.config.normalize_advantages:  # which weighs the entropy up by as much
            alpha *= network.moments["advantage"].root_mean_square()

        policy, entropy, value = self._look(network, batch.next_observations)
        best = alpha * (tf.reduce_sum(tf.reduce_max(policy, -1), -1) + entropy) + value
        policy, entropy, value = self._look(network, batch.observations)
        log_probability = self.policy.distribution.log_probability(policy, batch.actions)
        q = alpha * (log_probability + entropy) + value
        errors = tf.stop_gradient(from_rewards(batch.rewards, network, self.config) + batch.discounts * best - q)
        # Not the gradient of d^2, which would shrink the policy's step by alpha.
        loss = -_WEIGHT * tf.reduce_mean(errors * (log_probability + value))
        max_q = tf.reduce_mean(to_rewards(best, network, self.config))
        return Loss(loss, {"loss/q": tf.reduce_mean(tf.square(errors)), "max_q": max_q})

    def _look(self, network: Network, observations: dict[str, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        outputs = network.single(observations)
        policy = self.policy.distribution.parameters(outputs["policy"], observations.get(MASK))
        return policy, self.policy.distribution.entropy(policy), outputs["value"][:, 0]
