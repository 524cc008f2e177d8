"""Costs that keep a policy where it can still explore."""

import math

import numpy as np

from a3c.returns import masked_mean
from trainer.compute.lazy import tf

_RARE = 0.3  # of an even share of the probability


def log_barrier(logs: tf.Tensor, allowed: tf.Tensor) -> tf.Tensor:
    """-log pi, averaged over the allowed options (Agarwal 2019, arXiv:1908.00261). Both are [..., K].

    Unlike the entropy's, its pull does not vanish as an option grows rare. So one that is punished in most
    states is still found where it pays. It counts only as far as an option is rare, so that among the others
    even a faint advantage decides.
    """
    return masked_mean(tf.nn.relu(math.log(_RARE / logs.shape[-1]) - logs), allowed)


def beyond_bounds(means: tf.Tensor, bounded: np.ndarray) -> tf.Tensor:
    """The squared distance [...] of means [..., D] from -1 to 1, in the entries that are `bounded`.

    Far out there, all samples are clipped to the same action, and nothing tells the mean to come back.
    """
    excess = tf.nn.relu(tf.abs(means) - 1) * bounded.astype(np.float32)
    return tf.reduce_sum(tf.square(excess), -1)
