"""Q values and their errors."""

from a3c.returns import check_same_shape
from trainer.compute.lazy import tf


def dueling(value: tf.Tensor, advantages: tf.Tensor) -> tf.Tensor:
    """Q [..., K] = V [..., 1] + A - mean(A) (Wang 2015, arXiv:1511.06581)."""
    return value + advantages - tf.reduce_mean(advantages, -1, keepdims=True)


def gather_action_values(q: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
    """q: [..., K]. actions: [..., 1]. Returns [...]."""
    chosen = tf.one_hot(actions[..., 0], q.shape[-1])
    check_same_shape(q=q, chosen=chosen)
    return tf.reduce_sum(q * chosen, -1)


def huber(errors: tf.Tensor) -> tf.Tensor:
    """Half the square up to 1, and from there on a slope of 1."""
    return tf.where(tf.abs(errors) < 1, 0.5 * tf.square(errors), tf.abs(errors) - 0.5)
