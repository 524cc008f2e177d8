"""An LSTM whose state is reset where an episode ends inside a rollout."""

from a3c.networks.layers import Layers
from trainer.compute.lazy import tf


class LSTM:
    def __init__(self, layers: Layers, name: str, inputs: int, units: int) -> None:
        self._from_input = layers.dense(f"{name}/input", inputs, 4 * units, 1.0)
        self._from_hidden = layers.kernel(f"{name}/recurrent", (units, 4 * units), 1.0)

    def __call__(
        self, features: tf.Tensor, hidden: tf.Tensor, cell: tf.Tensor, restarted: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns the outputs [T x B, units], and the last hidden and cell states [B, units].

        features: [T x B, inputs], time-major. restarted: [T - 1, B], true where step t + 1 begins an episode.
        """
        steps = tf.split(self._from_input(features), features.shape[0] // hidden.shape[0])
        keeps = [] if restarted is None else tf.unstack(1 - tf.cast(restarted, tf.float32)[..., None])
        recurrent = tf.convert_to_tensor(self._from_hidden)
        outputs = []
        for step, keep in zip(steps, [None, *keeps], strict=True):
            if keep is not None:
                hidden, cell = keep * hidden, keep * cell
            write, forget, read, candidate = tf.split(step + tf.matmul(hidden, recurrent), 4, axis=1)
            # The 1 makes a new network remember rather than forget.
            cell = tf.sigmoid(forget + 1) * cell + tf.sigmoid(write) * tf.tanh(candidate)
            hidden = tf.sigmoid(read) * tf.tanh(cell)
            outputs.append(hidden)
        return tf.concat(outputs, 0), hidden, cell
