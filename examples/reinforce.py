"""A new algorithm in one file: REINFORCE on n-step returns, with a learned baseline."""

import tensorflow as tf

from a3c import Config, Trainer, evaluate
from a3c.algorithms import ALGORITHMS, Entry
from a3c.algorithms.a3c import A3C
from a3c.algorithms.protocol import Loss
from a3c.algorithms.reward_scale import from_rewards
from a3c.networks.network import Network
from a3c.returns import masked_mean, masked_moments, n_step_returns, rewards_and_discounts
from game.actions import ActionCodec
from trainer.rollout import Rollout


class Reinforce(A3C):
    """It keeps A3C's heads and its way of acting, and has a loss of its own."""

    def __init__(self, config: Config, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.tracked = {"return": float("inf")}  # the running statistic that scales rewards

    def loss(self, network: Network, rollout: Rollout) -> Loss:
        outputs, _ = network(rollout.observations, rollout.initial_state, rollout.restarted, rollout.actions)
        values = outputs["value"][..., 0]  # [T + 1, B]
        rewards, discounts = rewards_and_discounts(rollout, self.config.gamma)
        returns = n_step_returns(from_rewards(rewards, network, self.config), discounts, values[-1])
        errors = tf.stop_gradient(returns) - values[:-1]
        log_probability = self.decisions(outputs["policy"], rollout).log_probability
        total = masked_mean(tf.square(errors) - tf.stop_gradient(errors) * log_probability, rollout.counted)
        return Loss(total, {"loss/total": total}, {"return": masked_moments(rollout.past_returns, rollout.counted)})


ALGORITHMS["reinforce"] = Entry(f"{__name__}:Reinforce", "gradients", presets_from="a3c")

if __name__ == "__main__":
    # A3C's preset also learns from older rollouts, which this loss has no correction for.
    trainer = Trainer("CartPole-v1", algorithm="reinforce", replays=0, target_score=150, seed=1)
    trainer.train()
    print("mean score", evaluate(trainer.agent).mean)
