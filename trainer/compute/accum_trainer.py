"""Sums the gradients of several rollouts, and clips them."""

from collections.abc import Sequence

from trainer.compute.lazy import tf


class AccumTrainer:
    """One accumulator for each of a local network's variables, on that variable's device."""

    def __init__(self, variables: Sequence[tf.Variable]) -> None:
        self._variables = list(variables)
        self._sums = []
        for variable in self._variables:
            with tf.device(variable.device):
                self._sums.append(tf.Variable(tf.zeros(variable.shape, variable.dtype), trainable=False))

    def accumulate_gradients(self, tape: tf.GradientTape, loss: tf.Tensor) -> None:
        """Adds the gradient of `loss`, which was computed under `tape`."""
        for total, gradient in zip(self._sums, tape.gradient(loss, self._variables), strict=True):
            if gradient is not None:
                total.assign_add(tf.convert_to_tensor(gradient))

    def reset_gradients(self) -> None:
        for total in self._sums:
            total.assign(tf.zeros(total.shape, total.dtype))

    def get_accum_grad_list(self) -> list[tf.Variable]:
        """The sums so far, in the order of the variables."""
        return list(self._sums)


def clip_gradients(
    gradients: Sequence[tf.Tensor], limit: float, *, each_tensor: bool
) -> tuple[list[tf.Tensor], tf.Tensor]:
    """Scales each tensor, or all together, down to a norm of `limit`. Also returns the norm of all, before."""
    clipped, norm = tf.clip_by_global_norm(gradients, limit)
    return [tf.clip_by_norm(gradient, limit) for gradient in gradients] if each_tensor else clipped, norm
