"""Orthogonalised momentum (Jordan et al. 2024, "Muon"), as a stage before an optimizer's own rule.

A layer's gradient is ruled by a few directions, such as the background of a picture. With all its singular values
set to 1, rare things like a ball are learned as quickly as those.
"""

from dataclasses import dataclass

from trainer.compute.lazy import tf
from trainer.compute.optimizers import Slots, UpdateRule

_POLYNOMIAL, _ITERATIONS = (3.4445, -4.775, 2.0315), 5  # Muon's


@dataclass(frozen=True)
class Muon:
    """m <- momentum m + g; step = gain x `rule`'s step for orthogonalised(g + momentum m)."""

    rule: UpdateRule
    momentum: float
    gain: float

    def initial_slots(self) -> dict[str, float]:
        return self.rule.initial_slots() | {"gradient_sum": 0.0}

    def direction(self, gradient: tf.Tensor, slots: Slots) -> tf.Tensor:
        return orthogonalize_kernel(gradient + self.momentum * self._total(gradient, slots))

    def step(
        self, gradient: tf.Tensor, direction: tf.Tensor, slots: Slots, count: tf.Tensor
    ) -> tuple[tf.Tensor, Slots]:
        step, updated = self.rule.step(direction, slots, count)
        return self.gain * step, updated | {"gradient_sum": self._total(gradient, slots)}

    def _total(self, gradient: tf.Tensor, slots: Slots) -> tf.Tensor:
        return self.momentum * slots["gradient_sum"] + gradient


def orthogonalize_kernel(kernel: tf.Tensor) -> tf.Tensor:
    """With a column for each output, the same singular vectors, and singular values between 0.68 and 1.21.

    Those below a 500th of the norm stay smaller. Each Newton-Schulz iteration is x <- a x + x (b G + c G^2), G = x'x.

    The iterations amplify rounding errors up to 500 times, and GPUs from Ampere on round the operands of a matrix
    product to TF32's 10 bits. So x is carried in float32 by the term a x, which is in no product. Moving `a` into
    the polynomial makes the error 7%, and iterating on G alone makes it over 100%.
    """
    x = tf.reshape(kernel, (-1, kernel.shape[-1]))
    wide = x.shape[0] < x.shape[1]
    x *= tf.math.rsqrt(tf.reduce_sum(tf.square(x)) + 1e-30)
    a, b, c = _POLYNOMIAL
    for _ in range(_ITERATIONS):
        gram = tf.matmul(x, x, transpose_a=not wide, transpose_b=wide)
        correction = b * gram + c * (gram @ gram)
        x = a * x + (correction @ x if wide else x @ correction)
    return tf.reshape(x, kernel.shape)
