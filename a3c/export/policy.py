"""The whole way from a game's observation to its action, as a graph that every format is made from."""

from typing import Any

import tensorflow as tf

from a3c.acting.model import Model
from a3c.export.codecs import GraphCodec
from a3c.networks.distributions import GREEDY
from a3c.networks.network import Network


class _GraphRandom:
    """An export has no NumPy, so it draws its noise in the graph."""

    def gumbel(self, *, size: tuple[int, ...]) -> tf.Tensor:
        return -tf.math.log(-tf.math.log(tf.random.uniform(size, 1e-20)))

    def standard_normal(self, size: tuple[int, ...], dtype: Any) -> tf.Tensor:
        return tf.random.normal(size, dtype=dtype)

    def random(self, size: tuple[int, ...]) -> tf.Tensor:
        return tf.random.uniform(size)


class ExportedPolicy:
    """Everything that is remembered between steps is one vector, which is zeros as an episode begins."""

    def __init__(self, model: Model, trained: Network, *, portable: bool) -> None:
        self._policy, self.codec = model.algorithm.policy.frozen(), GraphCodec(model.interface, portable=portable)
        self.config = model.config
        self._factory, self.network = model.factory, model.factory.clone(trained)
        self._sizes = [*self.codec.state_sizes, *(part.shape[1] for part in trained.initial_state(1))]
        self.state_size = sum(self._sizes)
        self._inputs = self.codec.inputs | ({"state": tf.TensorSpec([self.state_size])} if self._sizes else {})

    def signature(self, greedy: bool) -> Any:
        """A network's shapes are fixed, so a batch of any size is answered row by row."""

        def answer(row: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
            return self._answer(row, greedy)

        one = tf.function(answer, autograph=False).get_concrete_function(self._inputs)
        outputs = tf.nest.map_structure(tf.TensorSpec.from_tensor, one.structured_outputs)

        def act(**batch: tf.Tensor) -> dict[str, tf.Tensor]:
            return tf.map_fn(one, batch, fn_output_signature=outputs)

        specs = {name: tf.TensorSpec([None, *spec.shape], spec.dtype, name) for name, spec in self._inputs.items()}
        return tf.function(act, autograph=False).get_concrete_function(**specs)

    def one_row(self, greedy: bool) -> Any:
        """With a batch axis of size 1, for the formats whose shapes are fixed."""

        def act(**batch: tf.Tensor) -> dict[str, tf.Tensor]:
            answer = self._answer({name: tf.squeeze(x, 0) for name, x in batch.items()}, greedy)
            return {name: tf.expand_dims(x, 0) for name, x in answer.items()}

        specs = {name: tf.TensorSpec([1, *spec.shape], spec.dtype, name) for name, spec in self._inputs.items()}
        return tf.function(act, autograph=False).get_concrete_function(**specs)

    def _answer(self, row: dict[str, tf.Tensor], greedy: bool) -> dict[str, tf.Tensor]:
        state = tf.split(row["state"][None], self._sizes, 1) if self._sizes else []
        border = len(self.codec.state_sizes)
        seen, stacks = self.codec.encode(row, state[:border])
        noise = self._policy.noise(GREEDY if greedy else _GraphRandom(), 1, None)
        drawn = self._policy.step(self.network, seen, tuple(state[border:]), noise)
        outputs = self.codec.decode(drawn.actions) | {"value": drawn.values[0]}
        if self._sizes:
            outputs["state"] = tf.concat([*stacks, *self._factory.after_action(drawn.state, drawn.actions)], 1)[0]
        return outputs | self.codec.each_option(drawn.shown)
