"""Neural Episodic Control (Pritzel 2017, arXiv:1703.01988): Q is a weighted mean of the returns of similar states."""

import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from a3c.algorithms.protocol import Algorithm, GradientUpdate, Loss, Tensors
from a3c.algorithms.replay import Replay, ReplaySettings
from a3c.algorithms.value.exploration import EpsilonGreedy, EpsilonSettings, allowed
from a3c.networks.network import Head, Network, NetworkSpec, State
from a3c.settings.config import setting
from game.actions import ActionCodec
from trainer.compute.lazy import tf
from trainer.memory.episodic_dictionary import EpisodicDictionary, Neighbours, dictionary_bytes
from trainer.memory.replay_memory import Transitions
from trainer.rollout import Rollout
from trainer.storage.checkpoint_file import joined, section

_DELTA = 1e-3
_SLOWER = 0.1  # gradients move a value by this share of what a write does


@dataclass(frozen=True, kw_only=True)
class NECSettings(ReplaySettings, EpsilonSettings):
    dictionary_size: int = setting(10_000, "entries in each action's dictionary", low=1, high=10**9)
    dictionary_rate: float = setting(0.1, "how far a known state's value moves to a new return", above=0, high=1)
    key_size: int = setting(32, "numbers in a key", low=1, high=1024, fixed=True)
    neighbours: int = setting(50, "entries that a lookup averages", low=1, high=1000)


class EpisodicPolicy(EpsilonGreedy):
    """Its parameters are the Q values, then the observation's key. The graph calls NumPy for the dictionaries."""

    config: NECSettings

    def __init__(self, config: NECSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.shape = (self.count + config.key_size,)
        self.heads = {"key": Head(config.key_size, 1.0)}
        self._look_up = lambda keys: tf.numpy_function(self._q_values, [keys], tf.float32)

    @functools.cached_property
    def dictionaries(self) -> list[EpisodicDictionary]:
        return [EpisodicDictionary(self.config.dictionary_size, self.config.key_size) for _ in range(self.count)]

    def forward(self, network: Network, observation: Tensors, state: State) -> tuple[tf.Tensor, State]:
        keys = network.single(observation)["key"]
        q = tf.ensure_shape(self._look_up(keys), (keys.shape[0], self.count))
        return tf.concat([allowed(q, observation), keys], 1), state

    def frozen(self) -> EpisodicPolicy:
        frozen = EpisodicPolicy(self.config, self.actions)
        frozen._look_up = self._constant_q_values
        return frozen

    def _q_values(self, queries: np.ndarray) -> np.ndarray:
        found = (dictionary.nearest(queries, self.config.neighbours) for dictionary in self.dictionaries)
        _, keys, values, present = (np.stack(parts, 1) for parts in zip(*found, strict=True))
        return weighted_mean(np.square(queries[:, None, None] - keys).sum(-1), values, present, np.sum)

    def _constant_q_values(self, queries: tf.Tensor) -> tf.Tensor:
        q = []
        for entries in (dictionary.state() for dictionary in self.dictionaries):
            distances = tf.reduce_sum(tf.square(queries[:, None] - entries["keys"]), -1)
            nearest, places = tf.math.top_k(-distances, min(self.config.neighbours, len(entries["keys"])))
            q.append(weighted_mean(-nearest, tf.gather(entries["values"], places), 1.0, tf.reduce_sum))
        return tf.stack(q, 1)


class NEC(Algorithm):
    Settings, Policy, unused = NECSettings, EpisodicPolicy, ("loss_reduction", "xla", "normalize_rewards")

    def network(self) -> NetworkSpec:
        return super().network()._replace(xla=False)

    def updates(self) -> list[GradientUpdate]:
        config = self.config
        # A checkpoint takes two more copies of the dictionaries while it is written.
        needed = 3 * self.policy.count * dictionary_bytes(config.dictionary_size, config.key_size)
        replay = Replay(config, config.n_step, self._note, self._write, ("dictionary_size", needed))
        return [GradientUpdate(self.loss, replay, config.memory_updates)]

    def loss(self, network: Network, batch: Transitions) -> Loss:
        queries, actions = network.single(batch.observations)["key"], batch.actions[:, 0]
        shape = queries.shape[0], self.config.neighbours
        types = [tf.int64, tf.float32, tf.float32, tf.float32]
        places, keys, values, present = tf.numpy_function(self._neighbours, [tf.stop_gradient(queries), actions], types)
        keys = tf.ensure_shape(keys, (*shape, self.config.key_size))
        values, present = (tf.ensure_shape(part, shape) for part in (values, present))
        with tf.GradientTape() as tape:
            tape.watch([keys, values])
            q = weighted_mean(tf.reduce_sum(tf.square(queries[:, None] - keys), -1), values, present, tf.reduce_sum)
            errors = 0.5 * tf.square(batch.returns - q)
        tf.numpy_function(self._descend, [actions, places, *tape.gradient(errors, [keys, values])], [])
        loss = tf.reduce_mean(errors)
        return Loss(loss, {"loss/total": loss})

    def state(self) -> dict[str, np.ndarray]:
        return joined({str(action): dictionary.state() for action, dictionary in enumerate(self.policy.dictionaries)})

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for action, dictionary in enumerate(self.policy.dictionaries):
            dictionary.restore(section(state, str(action)))

    def _note(self, rollout: Rollout, t: int, column: int) -> tuple[float, Any]:
        # A state is known again by its observation, since its key drifts as the encoder learns.
        digest = hashlib.blake2b(digest_size=7)
        for part in rollout.observations.values():
            digest.update(part[t, column])
        q, key = np.split(rollout.policies[t, column].copy(), [self.policy.count])
        return float(q.max()), (int(rollout.actions[t, column, 0]), int.from_bytes(digest.digest()), key)

    def _write(self, notes: list[Any], returns: list[float]) -> None:
        for (action, state, key), value in zip(notes, returns, strict=True):
            self.policy.dictionaries[action].write(state, key, value, self.config.dictionary_rate)

    def _neighbours(self, queries: np.ndarray, actions: np.ndarray) -> Neighbours:
        """Each from the dictionary of its own action."""
        count, dictionaries = self.config.neighbours, self.policy.dictionaries
        found = [own.nearest(queries[actions == action], count) for action, own in enumerate(dictionaries)]
        unsorted = np.argsort(np.argsort(actions, kind="stable"))
        return Neighbours(*(np.concatenate(parts)[unsorted] for parts in zip(*found, strict=True)))

    def _descend(
        self, actions: np.ndarray, places: np.ndarray, to_keys: np.ndarray, to_values: np.ndarray
    ) -> list[Any]:
        if np.isfinite(to_keys).all() and np.isfinite(to_values).all():  # or else the update itself stops the run
            key_steps = self.config.initial_learning_rate * to_keys.clip(-1, 1)
            value_steps = _SLOWER * self.config.dictionary_rate * to_values
            for action, dictionary in enumerate(self.policy.dictionaries):
                own = actions == action
                dictionary.descend(places[own], key_steps[own], value_steps[own])
        return []


def weighted_mean(squared_distances: Any, values: Any, present: Any, total: Callable[..., Any]) -> Any:
    """By 1 / (distance^2 + delta) over the last axis; 0 if none is present. `total` is the library's sum."""
    weights = present / (squared_distances + _DELTA)
    return total(weights * values, -1) / (total(weights, -1) + 1e-15)
