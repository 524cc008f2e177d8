"""Layers as plain functions over named variables. They build far faster than Keras's, once for each thread."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from trainer.compute.devices import is_gpu
from trainer.compute.lazy import tf

Layer = Callable[[Any], Any]

RELU_GAIN = 2**0.5
RELU_OFFSET = 0.1  # an average observation is scaled to 0, where units without a bias would learn nothing


class Layers:
    """Makes layers and collects their variables. Without `random`, the weights are zeros, to be overwritten."""

    def __init__(self, random: np.random.Generator | None) -> None:
        self.variables: dict[str, tf.Variable] = {}
        self._random = random

    def variable(self, name: str, value: np.ndarray, *, trainable: bool = True) -> tf.Variable:
        self.variables[name] = tf.Variable(value, trainable=trainable, name=name)
        return self.variables[name]

    def kernel(self, name: str, shape: tuple[int, ...], gain: float) -> tf.Variable:
        """Orthogonal, with a column for each output."""
        if self._random is None:
            return self.variable(name, np.zeros(shape, np.float32))
        rows, columns = int(np.prod(shape[:-1])), shape[-1]
        q, r = np.linalg.qr(self._random.standard_normal((max(rows, columns), min(rows, columns))))
        q *= np.sign(np.diag(r))
        return self.variable(name, (gain * (q if rows >= columns else q.T)).reshape(shape).astype(np.float32))

    def dense(self, name: str, inputs: int, outputs: int, gain: float, offset: float = 0.0) -> Layer:
        """[N, inputs] to [N, outputs]."""
        kernel = self.kernel(f"{name}/kernel", (inputs, outputs), gain)
        bias = self.variable(f"{name}/bias", np.full(outputs, offset, np.float32))
        return lambda x: tf.nn.bias_add(tf.matmul(x, kernel), bias)

    def convolution(self, name: str, channels: int, filters: int, size: int, stride: int) -> Layer:
        """[N, H, W, channels] to [N, H', W', filters], in the input's precision.

        It pads only where the stride would otherwise drop the last rows or columns, and with them, say, a paddle.
        """
        kernel, bias = self._filters(name, (size, size, channels, filters), RELU_GAIN)

        def convolve(x: tf.Tensor) -> tf.Tensor:
            below, right = ((size - side) % stride for side in x.shape[1:3])
            x = tf.pad(x, [[0, 0], [0, below], [0, right], [0, 0]]) if below or right else x
            # The same sums, with neighbouring columns read as channels: a CPU then copies longer runs of memory.
            group = 1 if is_gpu(kernel.device) or x.shape[0] == 1 else math.gcd(size, stride)
            x = tf.reshape(x, (-1, x.shape[1], x.shape[2] // group, group * channels))
            weights = tf.reshape(tf.cast(kernel, x.dtype), (size, size // group, group * channels, filters))
            return tf.nn.bias_add(tf.nn.conv2d(x, weights, (stride, stride // group), "VALID"), tf.cast(bias, x.dtype))

        return convolve

    def padded_convolution(self, name: str, channels: int, filters: int, gain: float = RELU_GAIN) -> Layer:
        """A 3x3 convolution that keeps the height and the width."""
        kernel, bias = self._filters(name, (3, 3, channels, filters), gain)
        return lambda x: tf.nn.bias_add(tf.nn.conv2d(x, tf.cast(kernel, x.dtype), 1, "SAME"), tf.cast(bias, x.dtype))

    def _filters(self, name: str, shape: tuple[int, ...], gain: float) -> tuple[tf.Variable, tf.Variable]:
        kernel = self.kernel(f"{name}/kernel", shape, gain)
        return kernel, self.variable(f"{name}/bias", np.full(shape[-1], RELU_OFFSET / 10, np.float32))


class CountingLayers(Layers):
    """Only counts the numbers that each variable would hold, so it needs neither memory nor TensorFlow."""

    def __init__(self) -> None:
        super().__init__(None)
        self.counts: dict[str, int] = {}

    def variable(self, name: str, value: np.ndarray, *, trainable: bool = True) -> tf.Variable:
        self.counts[name] = value.size

    def kernel(self, name: str, shape: tuple[int, ...], gain: float) -> tf.Variable:
        self.counts[name] = math.prod(shape)


def layer_norm(x: tf.Tensor) -> tf.Tensor:
    """Gives each row of [N, units] mean 0 and variance 1 (Ba 2016, arXiv:1607.06450), with nothing to learn."""
    centred = x - tf.reduce_mean(x, axis=1, keepdims=True)
    return centred * tf.math.rsqrt(tf.reduce_mean(tf.square(centred), axis=1, keepdims=True) + 1e-5)
