"""The networks: scaled observations, an encoder, perhaps a memory, and an algorithm's heads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from a3c.networks import normalisation
from a3c.networks.boards import BoardReader, shared_by_planes
from a3c.networks.distributions import distribution_for
from a3c.networks.encoders import Encoder, build_encoder
from a3c.networks.layers import CountingLayers, Layer, Layers
from a3c.networks.lstm import LSTM
from a3c.networks.normalisation import Moments, RunningMoments
from a3c.settings.config import Config
from game.actions import ActionCodec
from game.observations import Board, Part
from trainer.compute.lazy import tf
from trainer.compute.variables import read_variables, write_variables
from trainer.rollout import Rollout

State = tuple[Any, ...]  # [B, units] each; empty without a memory


class Head(NamedTuple):
    size: int
    gain: float
    constants: tuple[float, ...] = ()  # how its last outputs begin, if they are learned without an input


class NetworkSpec(NamedTuple):
    """What an algorithm asks of its network."""

    heads: dict[str, Head]
    tracked: dict[str, float]  # running statistics, and how many rollouts each remembers; "return" is measured for it
    carried: int = 0  # numbers that follow an environment from step to step, as the last part of the state
    own_layers: Callable[[Layers, int], Any] | None = None  # builds `network.own`, given the size of "features"
    target_every: int | None = None  # the steps between copies to `network.target`, if it needs one
    xla: bool = True  # false if its graphs call back into Python


@dataclass(frozen=True)
class NetworkFactory:
    """All that it takes to build the same network again."""

    config: Config
    parts: dict[str, Part]  # without any action mask
    actions: ActionCodec
    spec: NetworkSpec
    device: str
    half: bool = False  # convolve in bfloat16
    custom: Any = None  # the user's KerasEncoder

    def build(self, seed: int | None = None) -> Network:
        """Without a seed the weights are zeros, to be synced or loaded."""
        with tf.device(self.device):
            network = self._build(Layers(None if seed is None else np.random.default_rng(seed)))
            network.progress = tf.Variable(np.zeros(2, np.float32), trainable=False)
        return network

    def clone(self, network: Network) -> Network:
        """A new network with the weights of `network`, which may be on another device."""
        write_variables((copy := self.build()).variables, read_variables(network.variables))
        return copy

    def count_weights(self) -> dict[str, int]:
        """Of each variable, without making it."""
        self._build(layers := CountingLayers())
        return layers.counts

    def _build(self, layers: Layers) -> Network:
        return (A3CLSTMNetwork if self.config.lstm else A3CFFNetwork)(self, layers)

    @property
    def boards(self) -> tuple[Board, ...]:
        """Those that convolutions read."""
        wanted = self.config.board_filters and not self.custom and "vector" in self.parts
        return self.parts["vector"].boards if wanted else ()

    @property
    def sees_action(self) -> bool:
        """Then the last part of the memory is the previous action, and zeros at the start of an episode."""
        return self.config.lstm and self.config.lstm_sees_action

    def after_action(self, state: State, actions: tf.Tensor) -> State:
        """The state for the next step, once actions [B, D] are chosen."""
        at = len(state) - bool(self.spec.carried) - 1
        return (*state[:at], tf.cast(actions, tf.float32), *state[at + 1 :]) if self.sees_action else state


class Network:
    """Each head has a tower of its own, unless `shared_encoder` gives them all one."""

    target: Network  # if the algorithm asks for one. The threads share the global network's
    progress: tf.Variable  # a ProgressSnapshot, which its learner sets before each rollout. No checkpoint holds it

    def __init__(self, factory: NetworkFactory, layers: Layers) -> None:
        config, spec = factory.config, factory.spec
        self._factory = factory
        self.variables = layers.variables
        self.moments: dict[str, RunningMoments] = {
            name: RunningMoments(layers, f"moments/{name}", (), variance=0.0, memory=memory)
            for name, memory in spec.tracked.items()
        }
        for name, part in factory.parts.items():
            if config.normalize_observations and part.kind != "flags":
                self.moments[name] = normalisation.moments_for(layers, f"moments/{name}", part)
        self._tower_of = {head: "shared" if config.shared_encoder else head for head in spec.heads}
        self.towers = list(dict.fromkeys(self._tower_of.values())) or ["shared"]  # the first leads to the actions
        self._readers: dict[str, dict[str, BoardReader]] = {}
        self._encoders = {tower: self._add_encoder(layers, tower) for tower in self.towers}
        self._state_sizes: list[int] = []
        sizes = {tower: self._add_core(layers, tower, encoder.size) for tower, encoder in self._encoders.items()}
        if factory.sees_action:
            self._state_sizes += factory.actions.sample_shape
        self._memory_parts = len(self._state_sizes)
        self._state_sizes += [spec.carried] if spec.carried else []
        self._heads = {
            name: _head(layers, f"heads/{name}", sizes[self._tower_of[name]], head) for name, head in spec.heads.items()
        }
        self._first_head = first = next(iter(spec.heads), "")
        for name, reader in self._readers[self.towers[0]].items() if first else ():
            reader.add_scores(layers, f"heads/{first}/{name}", spec.heads[first].size)
        self.own: Any = spec.own_layers and spec.own_layers(layers, next(iter(sizes.values())))
        self.trainable = {name: variable for name, variable in self.variables.items() if variable.trainable}

    @property
    def checkpointed(self) -> dict[str, tf.Variable]:
        """Its variables, and those of any target network."""
        target = self.target.variables if hasattr(self, "target") else {}
        return self.variables | {f"target/{name}": variable for name, variable in target.items()}

    def __call__(
        self,
        observations: dict[str, tf.Tensor],
        state: State,
        restarted: tf.Tensor | None = None,
        actions: tf.Tensor | None = None,
    ) -> tuple[dict[str, tf.Tensor], State]:
        """Returns each head's outputs [T, B, size], and the state after the last step.

        observations: [T, B, ...]. restarted: [T - 1, B] and actions: [T - 1, B, D], or None for a single step.
        """
        parts = self._factory.parts
        steps, batch = observations[next(iter(parts))].shape[:2]
        flat = {name: tf.reshape(observations[name], (steps * batch, *part.shape)) for name, part in parts.items()}
        any_units = self._factory.config.any_units
        inputs = {
            name: normalisation.scale(parts[name], x, self.moments.get(name), any_units) for name, x in flat.items()
        }
        features, scores = self._encode(inputs)
        features, memory = self._remember(features, state[: self._memory_parts], restarted, actions)
        state = (*memory, *state[self._memory_parts :])
        outputs = {name: head(features[self._tower_of[name]]) for name, head in self._heads.items()}
        for score in scores:
            outputs[self._first_head] += score
        outputs["features"] = next(iter(features.values()))
        return {name: tf.reshape(output, (steps, batch, -1)) for name, output in outputs.items()}, state

    def unroll(self, rollout: Rollout) -> dict[str, tf.Tensor]:
        """Each head's outputs [T + 1, B, size] for a rollout's observations."""
        return self(rollout.observations, rollout.initial_state, rollout.restarted, rollout.actions)[0]

    def step(self, observation: dict[str, tf.Tensor], state: State) -> tuple[dict[str, tf.Tensor], State]:
        """From one step [B, ...] to each head's outputs [B, size], and the next state."""
        outputs, state = self({name: part[None] for name, part in observation.items()}, state)
        return {name: output[0] for name, output in outputs.items()}, state

    def single(self, observations: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """For unrelated observations [N, ...], in a network without a memory."""
        return self.step(observations, ())[0]

    def initial_state(self, batch: int) -> tuple[np.ndarray, ...]:
        return tuple(np.zeros((batch, size), np.float32) for size in self._state_sizes)

    def measure(self, observations: dict[str, tf.Tensor]) -> dict[str, Moments]:
        """The moments of observations [T, B, ...], to be merged into the global network's."""
        moments = {
            name: normalisation.measure(part, observations[name], self.moments[name])
            for name, part in self._factory.parts.items()
            if name in self.moments
        }
        if self._factory.boards and "vector" in moments:
            moments["vector"] = shared_by_planes(moments["vector"], self._factory.boards)
        return moments

    def get_progress(self) -> list[tf.Tensor]:
        """The run's step, and the fraction of its budget that is spent, for schedules inside a loss."""
        return tf.unstack(self.progress)

    def get_vars(self) -> list[tf.Variable]:
        """The trainable variables, in the same order in every copy of the network."""
        return list(self.trainable.values())

    def sync_from(self, other: Network) -> None:
        """Copies the weights and the normalisation statistics."""
        for name, variable in self.variables.items():
            variable.assign(other.variables[name])

    def _add_encoder(self, layers: Layers, tower: str) -> Encoder:
        """The patterns on each board are one more part for it to read."""
        factory = self._factory
        readers = self._readers[tower] = {
            f"board{index}": BoardReader(layers, f"{tower}/board{index}", board, factory.config)
            for index, board in enumerate(factory.boards)
        }
        if factory.custom:
            return factory.custom.build(layers, tower)
        patterns = {name: Part("vector", (reader.size,)) for name, reader in readers.items()}
        return build_encoder(layers, tower, factory.parts | patterns, factory.config, factory.half)

    def _encode(self, inputs: dict[str, tf.Tensor]) -> tuple[dict[str, tf.Tensor], list[tf.Tensor]]:
        """Each tower's features, and the scores that boards add to the first head's outputs."""
        features, scores = {}, []
        for tower, encoder in self._encoders.items():
            read = {name: reader(inputs["vector"]) for name, reader in self._readers[tower].items()}
            features[tower] = encoder.encode(inputs | {name: patterns for name, (patterns, _) in read.items()})
            scores += [score for _, score in read.values() if score is not None]
        return features, scores

    def _add_core(self, layers: Layers, tower: str, inputs: int) -> int:
        """Adds what stands between a tower's encoder and its heads, and returns the size of its output."""
        raise NotImplementedError

    def _remember(
        self, features: dict[str, tf.Tensor], state: State, restarted: tf.Tensor | None, actions: tf.Tensor | None
    ) -> tuple[dict[str, tf.Tensor], State]:
        raise NotImplementedError


def _head(layers: Layers, name: str, inputs: int, head: Head) -> Layer:
    dense = layers.dense(name, inputs, head.size - len(head.constants), head.gain)
    if not head.constants:
        return dense
    constants = layers.variable(f"{name}/constants", np.array([head.constants], np.float32))
    return lambda x: tf.concat([dense(x), tf.tile(constants, (x.shape[0], 1))], 1)


class A3CFFNetwork(Network):
    """Feed-forward: the heads read the encoder."""

    def _add_core(self, layers: Layers, tower: str, inputs: int) -> int:
        return inputs

    def _remember(
        self, features: dict[str, tf.Tensor], state: State, restarted: tf.Tensor | None, actions: tf.Tensor | None
    ) -> tuple[dict[str, tf.Tensor], State]:
        return features, ()


class A3CLSTMNetwork(Network):
    """An LSTM in each tower. The state is the hidden and the cell state of each, in turn."""

    def __init__(self, factory: NetworkFactory, layers: Layers) -> None:
        self._cores: list[LSTM] = []
        self._distribution = distribution_for(factory.actions)
        super().__init__(factory, layers)

    def _add_core(self, layers: Layers, tower: str, inputs: int) -> int:
        config = self._factory.config
        seen = self._distribution.feature_size if self._factory.sees_action else 0
        self._cores.append(LSTM(layers, f"{tower}/lstm", inputs + seen, config.lstm_size))
        self._state_sizes += [config.lstm_size] * 2
        return config.lstm_size + (inputs if config.lstm_skip else 0)

    def _remember(
        self, features: dict[str, tf.Tensor], state: State, restarted: tf.Tensor | None, actions: tf.Tensor | None
    ) -> tuple[dict[str, tf.Tensor], State]:
        last_action = state[2 * len(self._cores) :]
        seen = [self._previous_actions(first, restarted, actions) for first in last_action]
        outputs, after = {}, []
        for index, (tower, x) in enumerate(features.items()):
            hidden, cell = state[2 * index : 2 * index + 2]
            recalled, *last = self._cores[index](tf.concat([x, *seen], 1), hidden, cell, restarted)
            outputs[tower] = tf.concat([recalled, x], 1) if self._factory.config.lstm_skip else recalled
            after += last
        return outputs, (*after, *last_action)

    def _previous_actions(self, first: tf.Tensor, restarted: tf.Tensor | None, actions: tf.Tensor | None) -> tf.Tensor:
        """Their features [T x B, size], for each step."""
        if restarted is not None:
            later = tf.where(restarted[..., None], 0.0, tf.cast(actions, tf.float32))
            first = tf.concat([first, tf.reshape(later, (-1, first.shape[1]))], 0)
        return self._distribution.features(first)
