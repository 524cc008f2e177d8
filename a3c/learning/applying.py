"""From a thread's accumulated gradients to a step of the global network, as parts of a graph."""

import numpy as np
import tensorflow as tf

from a3c.acting.model import Model
from a3c.networks.network import Network
from a3c.networks.normalisation import Moments
from trainer.compute.accum_trainer import AccumTrainer, clip_gradients
from trainer.compute.optimizers import SharedOptimizer


def clipped_sums(model: Model, accum_trainer: AccumTrainer) -> tuple[list[tf.Tensor], tf.Tensor]:
    sums = [tf.convert_to_tensor(total) for total in accum_trainer.get_accum_grad_list()]
    return clip_gradients(sums, model.config.clip_norm, each_tensor=model.config.clip_each_tensor)


def drained(model: Model, accum_trainer: AccumTrainer) -> tuple[list[tf.Tensor], tf.Tensor]:
    clipped = clipped_sums(model, accum_trainer)
    accum_trainer.reset_gradients()
    return clipped


def step_global(
    global_network: Network,
    optimizer: SharedOptimizer | None,
    gradients: list[tf.Tensor],
    norm: tf.Tensor,
    moments: dict[str, Moments],
    rate: tf.Tensor,
    learn: tf.Tensor,
    measure: tf.Tensor,
    *directions: tf.Tensor,
) -> tf.Tensor:
    finite = all_finite(norm, moments)
    if optimizer:
        optimizer.apply(gradients, rate, learn & finite, directions)
    for name, batch in moments.items():
        global_network.moments[name].merge(batch, measure & finite)
    return tf.where(finite, norm, np.nan)


def all_finite(norm: tf.Tensor, moments: dict[str, Moments]) -> tf.Tensor:
    squares = [tf.reduce_max(tf.square(mean) + variance) for mean, variance in moments.values()]
    return tf.math.is_finite(tf.add_n([norm, *squares]))
