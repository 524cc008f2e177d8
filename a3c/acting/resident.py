"""Rollouts that stay on the network's device. A frame goes there to be acted on, and every update reads it there."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from game.observations import Observation
from trainer.compute.compiled import Compiled
from trainer.rollout import Rollout

_SMALL = 4096  # numbers. Copying all of such a part costs less than an op for each column


class ResidentRollouts:
    """Its calls hold no variables, so all threads share them."""

    def __init__(self, blank: Rollout, device: str, *, mixes: bool, xla: bool) -> None:
        """`blank` has the shapes of a whole rollout. Only one that `mixes` can `mix`.

        A GPU needs `xla`: TensorFlow's own kernels keep int32 on the host, and upload a pointer table for each concat.
        """
        steps, batch = blank.rewards.shape
        last = {name: part[0] for name, part in blank.observations.items()}
        seen = {name: tf.TensorSpec(part.shape, part.dtype) for name, part in last.items()}
        self._finish = Compiled(_finish, [seen] * steps, last, blank._replace(observations={}), device=device, xla=xla)
        self.spec: Rollout = self._finish.outputs
        self._mix = Compiled(_mix, [self.spec] * batch, device=device, xla=xla) if mixes else None

    def warm_up(self, blank: Rollout) -> None:
        """Runs each call once, which compiles it."""
        steps, batch = blank.rewards.shape
        observation = {name: part[0] for name, part in blank.observations.items()}
        rollout = self.finish([observation] * steps, observation, blank._replace(observations={}))
        if self._mix:
            self.mix([rollout] * batch)

    def finish(self, seen: Sequence[dict[str, Any]], last: Observation, rest: Rollout) -> Rollout:
        """From the observations that the acting calls left on the device, and what is still on the host."""
        return Rollout._make(self._finish(seen, last, rest))

    def mix(self, rollouts: Sequence[Rollout]) -> Rollout:
        """The first column of the first, the second of the second, and so on."""
        assert self._mix
        return Rollout._make(self._mix(rollouts))


def _mix(rollouts: list[Rollout]) -> Rollout:
    timed = tf.nest.map_structure(lambda *parts: _diagonal(parts, axis=1), *(one[:-1] for one in rollouts))
    state = tf.nest.map_structure(lambda *parts: _diagonal(parts, axis=0), *(one.initial_state for one in rollouts))
    return Rollout._make((*timed, state))


def _finish(seen: list[dict[str, tf.Tensor]], last: dict[str, tf.Tensor], rest: Rollout) -> Rollout:
    # A GPU can neither `stack` nor `slice` bytes, but has these ops for them.
    joined = {name: tf.concat([step[name] for step in (*seen, last)], 0) for name in last}
    return rest._replace(observations={name: tf.reshape(joined[name], (-1, *last[name].shape)) for name in last})


def _diagonal(tensors: Sequence[tf.Tensor], axis: int) -> tf.Tensor:
    shape = tensors[0].shape
    if shape.num_elements() < _SMALL:
        return tf.concat(tensors, axis)[(*[slice(None)] * axis, slice(None, None, len(tensors) + 1))]
    rows, width = shape[:axis].num_elements(), shape[axis + 1 :].num_elements()
    # With two axes, a slice is one run of memory for each row, and is copied several times faster.
    tables = [tf.reshape(tensor, (rows, width * len(tensors))) for tensor in tensors]
    columns = [table[:, column * width : (column + 1) * width] for column, table in enumerate(tables)]
    return tf.reshape(tf.concat(columns, 1), shape)
