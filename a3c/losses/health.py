"""Numbers that say whether a network is learning. docs/usage.md says what is healthy."""

from a3c.returns import masked_moments
from trainer.compute.lazy import tf


def explained_variance(returns: tf.Tensor, values: tf.Tensor, counted: tf.Tensor) -> tf.Tensor:
    """1 - Var(R - V) / Var(R), from -1 on. Where the returns are all alike there is nothing left to explain."""
    spread, left = masked_moments(returns, counted)[1], masked_moments(returns - values, counted)[1]
    return tf.stop_gradient(tf.where(spread > 0, tf.maximum(1 - left / spread, -1.0), 1.0))


def dead_units(features: tf.Tensor) -> tf.Tensor:
    """The share of units [T, B, units] that vary less than a hundredth as much as the average one."""
    spreads = tf.math.reduce_std(tf.stop_gradient(features), axis=(0, 1))
    return tf.reduce_mean(tf.cast(spreads < 0.01 * tf.reduce_mean(spreads), tf.float32))
