"""Acts for a batch of players at once, each with its own frame stack and recurrent state."""

import functools
from typing import Any

import numpy as np

from a3c.acting.policy_runner import PolicyRunner
from a3c.networks.distributions import GREEDY
from a3c.networks.network import Network
from game.errors import BadStepError
from game.interface import mask_in
from game.observations import MASK, Observation
from game.sources.vector import row
from trainer.compute.compiled import Compiled


class BatchRunner:
    def __init__(self, single: PolicyRunner) -> None:
        self._single, self._interface = single, single.model.interface
        self._calls: dict[int, Compiled] = {}
        self._remembers = self._interface.observations.frames > 1 or bool(single.network.initial_state(1))
        self._begins = np.ones(0, bool)  # for each row, whether its next observation is an episode's first

    @functools.cached_property
    def _network(self) -> Network:
        """A copy, because TensorFlow's runtime may have restarted since the agent was loaded."""
        return self._single.model.factory.clone(self._single.network)

    def reset_state(self, rows: Any = None) -> None:
        if rows is None or not len(self._begins):
            self._begins = np.ones(0, bool)
        else:
            self._begins[np.asarray(rows, None if len(rows) else int)] = True

    def size_of(self, observations: Any) -> int | None:
        """How many observations these are, as a list or as a vector environment gives them. None for anything else."""
        leaf = next(iter(self._interface.observations.leaves.values()))[0]
        try:
            if self._is_list(observations):
                return len(observations)
            shape = np.shape(leaf.pick(observations))
        except LookupError, TypeError, ValueError:
            return None
        return shape[0] if shape and shape[0] and shape[1:] == leaf.space.shape else None

    def act(self, observations: Any, count: int, masks: Any, greedy: bool) -> Any:
        model, network = self._single.model, self._network
        size = 1 << (count - 1).bit_length()  # the rest is padding, so that few sizes are ever compiled
        if count != len(self._begins):
            if self._remembers and len(self._begins):
                raise BadStepError(f"the agent remembers a batch of {len(self._begins)}, got {count}; call reset first")
            self._begins, self._state = np.ones(count, bool), network.initial_state(size)
        seen = self._see(observations, masks)
        if size not in self._calls:
            self._calls[size] = model.compile_act(network, size)
        padded = {name: part[np.arange(size) % count] for name, part in seen.items()}
        state = tuple(part * ~np.resize(self._begins, size)[:, None] for part in self._state)
        step = model.act(self._calls[size], padded, state, GREEDY if greedy else self._single.random, None)
        self._state, self._previous, self._begins = step.state, seen, np.zeros(count, bool)
        return self._interface.actions.decode(step.actions[:count])

    def _is_list(self, observations: Any) -> bool:
        return isinstance(observations, list) and bool(observations) and isinstance(observations[0], dict | tuple)

    def _see(self, observations: Any, masks: Any) -> Observation:
        codec, count, listed = self._interface.observations, len(self._begins), self._is_list(observations)
        if listed:
            each = [codec.encode(observation) for observation in observations]
            seen = {name: np.stack([one[name] for one in each]) for name in codec.parts}
        else:
            seen = codec.encode(observations, None, (count,))
        if codec.frames > 1 and (going := ~self._begins).any():
            for name, part in seen.items():  # so far it holds the new frame in every place
                width = part.shape[-1] // codec.frames
                part[going, ..., :-width] = self._previous[name][going, ..., width:]
        if MASK in self._interface.parts and (discrete := self._interface.actions.discrete):
            if masks is None:
                masks = [mask_in(one) for one in observations] if listed else mask_in(observations)
            seen[MASK] = np.stack([discrete.encode_mask(row(masks, index)) for index in range(count)])
        return seen
