"""The loss that the actor-critic algorithms share. Each supplies its own policy objective and returns."""

from a3c.algorithms.protocol import Loss
from a3c.algorithms.stochastic_policy import Decisions, StochasticPolicy
from a3c.losses.health import explained_variance
from a3c.networks.network import Network
from a3c.returns import masked_mean, reduced
from trainer.compute.lazy import tf


def compute_actor_critic_loss(
    policy: StochasticPolicy,
    network: Network,
    decisions: Decisions,
    *,
    objective: tf.Tensor,
    returns: tf.Tensor,
    values: tf.Tensor,
    counted: tf.Tensor,
) -> Loss:
    """-objective + value_weight (returns - values)^2 - entropy_beta H + penalties. The tensors are [T, B].

    The value term is averaged over the `counted` steps, and the others over the decisions among them.
    """
    config, decided = policy.config, decisions.get_mask(counted)
    policy_loss = -masked_mean(objective, decided)
    value_loss = masked_mean(tf.square(returns - values), counted)
    entropy = masked_mean(decisions.entropy, decided)
    penalty = policy.compute_penalty(network, decisions.parameters, decided)
    total = policy_loss + config.value_weight * value_loss - config.entropy_beta * entropy + penalty
    total = reduced(total, config.loss_reduction, counted)
    metrics = {"loss/total": total, "loss/policy": policy_loss, "loss/value": value_loss, "entropy": entropy}
    return Loss(total, metrics | {"explained_variance": explained_variance(returns, values, counted)})
