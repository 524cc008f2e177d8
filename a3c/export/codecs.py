"""What `game.interface` does in NumPy, as TensorFlow ops: from a game's observation, and to its action."""

import re
from collections.abc import Container
from typing import Any

import numpy as np
import tensorflow as tf

from game.actions import ActionCodec, DiscreteActions, MixedActions, Path
from game.interface import Interface
from game.observations import MASK, Leaf


class GraphCodec:
    """For one environment. Its own arrays have no batch axis, and the network's have one of size 1."""

    def __init__(self, interface: Interface, *, portable: bool) -> None:
        """A `portable` graph checks no input and computes in float32, as other runtimes need."""
        self._interface, self._frames, self._portable = interface, interface.observations.frames, portable
        self.paths: dict[str, tuple[str | int, ...]] = {}  # where in the observation each input is found
        self.action_paths: dict[str, Path] = {}  # where in the action each of those outputs belongs
        self.inputs: dict[str, tf.TensorSpec] = {}
        self._leaves = {
            part: {self._add(leaf): leaf for leaf in own} for part, own in interface.observations.leaves.items()
        }
        if interface.open_mask is not None:
            self.inputs["action_mask"] = tf.TensorSpec(interface.open_mask.shape, tf.bool)
        # To stack frames it keeps whether the episode has begun, and each part's last stack.
        stacks = [int(np.prod(part.shape)) for part in interface.observations.parts.values()]
        self.state_sizes = [1, *stacks] if self._frames > 1 else []

    def encode(
        self, inputs: dict[str, tf.Tensor], state: list[tf.Tensor]
    ) -> tuple[dict[str, tf.Tensor], list[tf.Tensor]]:
        """Returns the network's observation, and the next state."""
        seen = {
            part: tf.concat([self._read(name, leaf, inputs[name]) for name, leaf in leaves.items()], -1)[None]
            for part, leaves in self._leaves.items()
        }
        if state:
            for (part, frame), before in zip(seen.items(), state[1:], strict=True):
                before = tf.reshape(before, (1, *self._interface.parts[part].shape))
                moved = tf.concat([before[..., frame.shape[-1] :], frame], -1)
                seen[part] = tf.where(state[0][0, 0] > 0, moved, tf.concat([frame] * self._frames, -1))
            state = [tf.ones((1, 1)), *(tf.reshape(stack, (1, -1)) for stack in seen.values())]
        if "action_mask" in inputs and (actions := self._interface.actions.discrete):
            rows = tf.split(tf.cast(inputs["action_mask"], tf.float32), list(actions.sizes))
            mask = tf.stack([tf.pad(row, [[0, max(actions.sizes) - row.shape[0]]]) for row in rows]) > 0
            seen[MASK] = self._checked(mask, tf.reduce_any(mask, 1), "the action_mask allows no action")[None]
        return seen, state

    def decode(self, sample: tf.Tensor) -> dict[str, tf.Tensor]:
        """An output for each member of the action."""
        outputs: dict[str, tf.Tensor] = {}
        real = np.float32 if self._portable else np.float64
        for path, value in _decoded(self._interface.actions, sample[0], real).items():
            name = _free_name("action", path, {*outputs, "action_mask"})
            outputs[name], self.action_paths[name] = value, path
        return outputs

    def each_option(self, shown: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """From [1, D, largest size] to one number for each option of each choice. Continuous actions have none."""
        if not (actions := self._interface.actions.discrete):
            return {}
        return {
            name: tf.concat([x[0, d, :size] for d, size in enumerate(actions.sizes)], 0)
            for name, x in shown.items()
            if name != "means"
        }

    def _read(self, name: str, leaf: Leaf, x: tf.Tensor) -> tf.Tensor:
        if leaf.options:
            firsts, counts = np.array(leaf.options, np.int64).T
            places = tf.reshape(tf.cast(x, tf.int64), [-1]) - firsts
            places = self._checked(places, (places >= 0) & (places < counts), f"{name} is outside its space")
            spread = tf.gather(places, np.repeat(np.arange(len(counts)), counts))
            return tf.cast(tf.equal(spread, np.concatenate([np.arange(count) for count in counts])), tf.float32)
        x = tf.cast(x, tf.float32)
        x = tf.transpose(x, [axis % len(x.shape) for axis in leaf.axes]) if leaf.axes else x
        x = tf.reshape(x, leaf.part.shape)
        return self._checked(x, tf.math.is_finite(x), f"{name} holds NaN or infinity")

    def _checked(self, x: tf.Tensor, good: tf.Tensor, message: str) -> tf.Tensor:
        if self._portable:
            return x
        with tf.control_dependencies([tf.raw_ops.Assert(condition=tf.reduce_all(good), data=[message])]):
            return tf.identity(x)

    def _add(self, leaf: Leaf) -> str:
        name = _free_name("observation", leaf.path, self.inputs)
        self.paths[name], self.inputs[name] = leaf.path, tf.TensorSpec(leaf.space.shape, leaf.space.dtype)
        return name


def _free_name(start: str, path: Path, taken: Container[str]) -> str:
    name = re.sub(r"[^a-zA-Z0-9]", "_", "_".join(map(str, (start, *path)))).lower()
    while name in taken:
        name += "_"
    return name


def _decoded(actions: ActionCodec, sample: tf.Tensor, real: Any) -> dict[Path, tf.Tensor]:
    if isinstance(actions, MixedActions):
        chosen, amounts = sample[: actions.choices], sample[actions.choices :]
        return _decoded(actions.discrete, chosen, real) | _decoded(actions.continuous, amounts, real)
    if isinstance(actions, DiscreteActions):
        flat = tf.cast(sample, tf.int64) + actions.starts.astype(np.int64)
    else:
        numbers, largest = [actions.half_range, actions.middle, actions.low, actions.high], np.finfo(real).max
        scale, middle, low, high = np.clip(numbers, -largest, largest).astype(real)
        flat = tf.clip_by_value(tf.cast(sample, real) * scale + middle, low, high)
        flat = tf.where(actions.whole, tf.round(flat), flat)
    members = actions.members.items()
    return {path: tf.reshape(tf.cast(flat[actions.places[path]], one.dtype), one.shape) for path, one in members}
