"""Running statistics, and the scaling of observations by them."""

from typing import Any

import numpy as np

from a3c.networks.layers import Layers
from game.observations import Part
from trainer.compute.lazy import tf

Moments = tuple[Any, Any]  # the mean and the variance of one rollout

_LIMIT = 5.0
_FAR, _WILD = 20.0, 1000.0  # deviations from the mean


class RunningMoments:
    """The mean and variance of all batches so far, or roughly of the last `memory` batches."""

    def __init__(
        self, layers: Layers, name: str, shape: tuple[int, ...], *, variance: float, memory: float = np.inf
    ) -> None:
        self.mean = layers.variable(f"{name}/mean", np.zeros(shape, np.float32), trainable=False)
        self.variance = layers.variable(f"{name}/variance", np.full(shape, variance, "float32"), trainable=False)
        self.batches = layers.variable(f"{name}/batches", np.zeros((), np.int64), trainable=False)
        self._memory = memory

    def merge(self, batch: Moments, enabled: tf.Tensor) -> None:
        """Nothing changes unless `enabled`, even if the batch holds NaN."""
        mean, variance = batch
        weight = 1 / tf.minimum(tf.cast(self.batches + 1, tf.float32), self._memory)
        shift = mean - self.mean
        merged = (1 - weight) * (self.variance + weight * tf.square(shift)) + weight * variance
        self.variance.assign(tf.where(enabled, merged, self.variance))
        self.mean.assign(tf.where(enabled, self.mean + weight * shift, self.mean))
        self.batches.assign_add(tf.cast(enabled, tf.int64))

    def has_varied(self) -> tf.Tensor:
        return (self.batches > 0) & (self.variance > 0)

    def root_mean_square(self) -> tf.Tensor:
        return tf.sqrt(self.variance + tf.square(self.mean))


def moments_for(layers: Layers, name: str, part: Part) -> RunningMoments:
    # Until the first rollout is measured, this divides pixels by 255.
    return RunningMoments(layers, name, part.shape, variance=85.0**2 if part.dtype == "uint8" else 1.0)


def measure(part: Part, observations: tf.Tensor, running: RunningMoments) -> Moments:
    """observations: [T, B, ...]. Of images the first step is sample enough, and costs a fraction."""
    x = tf.cast(observations[0] if part.kind == "image" else tf.reshape(observations, (-1, *part.shape)), tf.float32)
    if part.dtype != "uint8":
        x = tf.clip_by_value(x, -part.brightest, 2 * part.brightest) if part.brightest else _clip_outliers(x, running)
    return tf.nn.moments(x, axes=[0])


def _clip_outliers(x: tf.Tensor, running: RunningMoments) -> tf.Tensor:
    """x [N, ...] with no value far from the mean, as one glitch would otherwise swell the variance for good.

    A number that has not varied before is judged by the bulk of this batch. Large values that recur widen the limit.
    """
    mean, variance = tf.nn.moments(x, axes=[0])
    bulk = tf.cast(tf.square(x - mean) <= 4 * variance, tf.float32)
    share = bulk / tf.maximum(tf.reduce_sum(bulk, 0), 1.0)
    mean = tf.reduce_sum(share * x, 0)
    variance = tf.reduce_sum(share * tf.square(bulk * (x - mean)), 0)
    mean = tf.where(running.has_varied(), running.mean, mean)
    deviation = tf.sqrt(tf.where(running.has_varied(), running.variance, variance))
    judged = deviation > 1e-5 * tf.abs(mean)  # below that it is the rounding of a constant
    axes = list(range(1, len(x.shape)))
    glitch = tf.reduce_any(judged & (tf.abs(x - mean) > _WILD * deviation), axes, keepdims=True)
    limited = tf.clip_by_value(x, mean - _FAR * deviation, mean + _FAR * deviation)
    return tf.where(judged, limited, tf.where(glitch, mean, x))


def scale(part: Part, observations: tf.Tensor, moments: RunningMoments | None, any_units: bool = False) -> tf.Tensor:
    """[N, ...] as stored, to float32 of about unit size."""
    x = tf.cast(observations, tf.float32)
    if moments is None:
        return x * (1 / 255) if part.dtype == "uint8" else x
    mean, variance, least = moments.mean, moments.variance, 1e-36 if any_units else 1e-20
    if part.kind == "vector" or (any_units and part.dtype != "uint8" and not part.brightest):
        # The floor is relative, so that a constant feature does not magnify its rounding errors.
        x = (x - mean) * tf.math.rsqrt(variance + 1e-10 * tf.square(mean) + least)
        if part.kind == "vector":
            return tf.clip_by_value(x, -_LIMIT, _LIMIT)
        # A table or a board. Its cells may be seldom used, and a logarithm keeps their values apart.
        return tf.sign(x) * tf.minimum(tf.math.log1p(tf.abs(x)), _LIMIT)
    # One spread for the whole picture: a pixel that has never varied must not blow up when it does.
    overall = tf.reduce_mean(variance + tf.square(mean - tf.reduce_mean(mean)))
    if part.dtype == "uint8":
        return (x - mean) * (tf.math.rsqrt(overall + 1e-2) / 3)
    return tf.clip_by_value((x - mean) * (tf.math.rsqrt(overall + least) / 3), -10 * _LIMIT, 10 * _LIMIT)
