"""Emulates TF32, in which GPUs from Ampere on compute float32 matrix products by default."""

import contextlib
from unittest import mock

import tensorflow as tf
from tensorflow.python.ops import gen_math_ops


def round_to_tf32(x):
    """Keeps 10 bits of the mantissa. Gradients pass through unchanged."""
    bits = tf.bitwise.bitwise_and(tf.bitcast(x, tf.int32) + 2**12, -(2**13))
    return x + tf.stop_gradient(tf.bitcast(bits, tf.float32) - x)


@contextlib.contextmanager
def emulate_tf32():
    """Rounds the operands of each matrix product that is traced or run meanwhile, those of gradients included."""
    mat_mul = gen_math_ops.mat_mul

    def multiply_rounded(a, b, *arguments, **options):
        a, b = (round_to_tf32(tf.convert_to_tensor(operand)) for operand in (a, b))
        return mat_mul(a, b, *arguments, **options)

    with mock.patch.object(gen_math_ops, "mat_mul", multiply_rounded):
        yield
