"""Optimizers whose statistics all threads share. The rules are those of TensorFlow 1."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from trainer.compute.lazy import tf

Slots = dict[str, Any]


class UpdateRule(Protocol):
    def initial_slots(self) -> dict[str, float]: ...

    def step(self, gradient: tf.Tensor, slots: Slots, count: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        """What to subtract at a learning rate of 1, and the new slots. `count` is 1 on the first step."""


class DirectionalUpdateRule(Protocol):
    """A rule whose dear part only reads its slots, and so needs no lock."""

    def initial_slots(self) -> dict[str, float]: ...

    def direction(self, gradient: tf.Tensor, slots: Slots) -> tf.Tensor: ...

    def step(
        self, gradient: tf.Tensor, direction: tf.Tensor, slots: Slots, count: tf.Tensor
    ) -> tuple[tf.Tensor, Slots]: ...


@dataclass(frozen=True)
class RMSProp:
    """s <- decay s + (1 - decay) g^2; step = g / sqrt(s + epsilon). Unlike in Keras, s need not start at 0."""

    decay: float = 0.99
    epsilon: float = 0.1
    initial: float = 1.0

    def initial_slots(self) -> dict[str, float]:
        return {"mean_square": self.initial}

    def step(self, gradient: tf.Tensor, slots: Slots, count: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        mean_square = self.decay * slots["mean_square"] + (1 - self.decay) * tf.square(gradient)
        return gradient * tf.math.rsqrt(mean_square + self.epsilon), {"mean_square": mean_square}


@dataclass(frozen=True)
class Momentum:
    """m <- momentum m + g; step = m."""

    momentum: float = 0.9

    def initial_slots(self) -> dict[str, float]:
        return {"velocity": 0.0}

    def step(self, gradient: tf.Tensor, slots: Slots, count: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        velocity = self.momentum * slots["velocity"] + gradient
        return velocity, {"velocity": velocity}


@dataclass(frozen=True)
class Adam:
    """Kingma and Ba 2014, with both bias corrections folded into the step size."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def initial_slots(self) -> dict[str, float]:
        return {"mean": 0.0, "second_moment": 0.0}

    def step(self, gradient: tf.Tensor, slots: Slots, count: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        mean = self.beta1 * slots["mean"] + (1 - self.beta1) * gradient
        second = self.beta2 * slots["second_moment"] + (1 - self.beta2) * tf.square(gradient)
        correction = tf.sqrt(1 - self.beta2**count) / (1 - self.beta1**count)
        return correction * mean / (tf.sqrt(second) + self.epsilon), {"mean": mean, "second_moment": second}


@dataclass(frozen=True)
class Adamax:
    """Adam with a decaying maximum of |g| in place of the root of the second moment."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-7

    def initial_slots(self) -> dict[str, float]:
        return {"mean": 0.0, "peak": 0.0}

    def step(self, gradient: tf.Tensor, slots: Slots, count: tf.Tensor) -> tuple[tf.Tensor, Slots]:
        mean = self.beta1 * slots["mean"] + (1 - self.beta1) * gradient
        peak = tf.maximum(self.beta2 * slots["peak"], tf.abs(gradient))
        return mean / ((1 - self.beta1**count) * (peak + self.epsilon)), {"mean": mean, "peak": peak}


class SharedOptimizer:
    """One copy of a rule's statistics for the global network's variables.

    Hold `lock` around the call that runs `apply`, and to read a consistent state. That call is short: the
    gradients were computed before, on a local network.

    Variables that are named in `own_rules` follow those instead. Those in `decays` also lose that share of themselves
    at each step, times the learning rate (Loshchilov and Hutter 2019, arXiv:1711.05101).
    """

    def __init__(
        self,
        rule: UpdateRule,
        variables: dict[str, tf.Variable],
        own_rules: Mapping[str, DirectionalUpdateRule] | None = None,
        decays: Mapping[str, float] | None = None,
    ) -> None:
        self.lock = threading.Lock()
        self._variables, self._decays = variables, decays or {}
        self._rule, self.own_rules, self.decaying = rule, own_rules or {}, True
        with tf.device(next(iter(variables.values())).device):
            self._count = tf.Variable(0, dtype=tf.int64, trainable=False)  # int32 variables fail on a GPU
            self._decay_share = tf.Variable(1.0, trainable=False)
            self._slots = {
                name: {
                    slot: tf.Variable(tf.fill(variable.shape, float(start)), trainable=False)
                    for slot, start in self.own_rules.get(name, rule).initial_slots().items()
                }
                for name, variable in variables.items()
            }

    def directions(self, gradients: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        """One for each of `own_rules`. A thread may find them before it takes the lock, and hand them to `apply`."""
        named = dict(zip(self._variables, gradients, strict=True))
        return [rule.direction(named[name], self._slots[name]) for name, rule in self.own_rules.items()]

    def apply(
        self,
        gradients: Sequence[tf.Tensor],
        learning_rate: tf.Tensor,
        enabled: tf.Tensor = True,
        directions: Sequence[tf.Tensor] = (),
    ) -> None:
        """One step. If `enabled` is false nothing changes, even where the gradients hold NaN."""
        named_directions = dict(zip(self.own_rules, directions or self.directions(gradients), strict=True))
        count = tf.cast(self._count + 1, tf.float32)
        self._count.assign_add(tf.cast(enabled, tf.int64))
        for (name, variable), gradient in zip(self._variables.items(), gradients, strict=True):
            slots = self._slots[name]
            if name in named_directions:
                step, updated = self.own_rules[name].step(gradient, named_directions[name], slots, count)
            else:
                step, updated = self._rule.step(gradient, slots, count)
            if decay := self._decays.get(name):
                step += decay * self._decay_share * variable
            variable.assign(tf.where(enabled, variable - learning_rate * step, variable))
            for slot, value in updated.items():
                slots[slot].assign(tf.where(enabled, value, slots[slot]))

    def end_decay(self) -> None:
        """Also for calls to `apply` that are compiled already."""
        with tf.device(self._decay_share.device):
            self._decay_share.assign(0.0)
        self.decaying = False

    def state(self) -> dict[str, tf.Variable]:
        slots = {f"{name}/{slot}": value for name, own in self._slots.items() for slot, value in own.items()}
        return {"count": self._count, **slots}
