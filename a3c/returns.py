"""Returns and advantages, as pure functions over [T, B]."""

from typing import Any

from trainer.compute.lazy import tf
from trainer.rollout import Rollout


def rewards_and_discounts(rollout: Rollout, gamma: float) -> tuple[tf.Tensor, tf.Tensor]:
    """A time limit ends the return too, but what would have followed is added to the last reward."""
    ended = tf.cast(rollout.terminated | rollout.truncated, tf.float32)
    return rollout.rewards + gamma * rollout.final_values, gamma * (1 - ended)


def n_step_returns(rewards: tf.Tensor, discounts: tf.Tensor, bootstrap: tf.Tensor) -> tf.Tensor:
    """R[t] = rewards[t] + discounts[t] * R[t+1], from R[T] = bootstrap.

    rewards, discounts: [T, B]. bootstrap: [B]. A discount of 0 ends an episode.
    """
    returns = [bootstrap]
    for reward, discount in zip(tf.unstack(rewards)[::-1], tf.unstack(discounts)[::-1], strict=True):
        returns.append(reward + discount * returns[-1])
    return tf.stack(returns[:0:-1])


def advantages(
    rewards: tf.Tensor, discounts: tf.Tensor, values: tf.Tensor, lambda_: float, weights: tf.Tensor = 1.0
) -> tf.Tensor:
    """A[t] = weights[t] * (delta[t] + discounts[t] * lambda * A[t+1]), from A[T] = 0.

    delta[t] = rewards[t] + discounts[t] * values[t+1] - values[t]. values: [T + 1, B]; the rest [T, B].

    With weights of 1 this is GAE (Schulman 2015, arXiv:1506.02438), and if lambda is 1 too, values + A is
    the n-step return. With weights min(1, pi / mu) for actions that mu chose, values + A is the V-trace
    target v (Espeholt 2018, arXiv:1802.01561), and A itself is that paper's advantage,
    weights[t] * (rewards[t] + discounts[t] * v[t+1] - values[t]).
    """
    check_same_shape(rewards=rewards, discounts=discounts, values=values[1:])
    deltas = rewards + discounts * values[1:] - values[:-1]
    return n_step_returns(weights * deltas, weights * discounts * lambda_, tf.zeros_like(values[-1]))


def masked_mean(x: tf.Tensor, counted: tf.Tensor) -> tf.Tensor:
    """Over the steps that count, or 0 if none does."""
    return tf.reduce_sum(tf.where(counted, x, 0.0)) / tf.maximum(tf.reduce_sum(tf.cast(counted, tf.float32)), 1.0)


def masked_moments(x: tf.Tensor, counted: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean and the variance."""
    mean = masked_mean(x, counted)
    return mean, masked_mean(tf.square(x - mean), counted)


def reduced(mean: tf.Tensor, reduction: str, counted: tf.Tensor) -> tf.Tensor:
    """A mean over the steps that count, or their sum if `reduction` is "sum"."""
    return mean * tf.reduce_sum(tf.cast(counted, tf.float32)) if reduction == "sum" else mean


def check_same_shape(**arrays: Any) -> None:
    """Broadcasting would turn a stray axis into a wrong loss."""
    shapes = {name: tuple(array.shape) for name, array in arrays.items()}
    if len(set(shapes.values())) > 1:
        raise ValueError(f"these must have one shape: {', '.join(f'{n} {shape}' for n, shape in shapes.items())}")
