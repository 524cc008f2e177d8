"""An update that needs a whole batch at once, as those of TRPO and CEM do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from a3c.algorithms.requirements import require, require_threads
from a3c.networks.network import Network
from a3c.networks.normalisation import Moments
from a3c.settings.config import Config
from trainer.compute.lazy import tf
from trainer.compute.optimizers import SharedOptimizer
from trainer.progress import ProgressSnapshot
from trainer.rollout import Rollout


@dataclass
class WorkItem:
    """What one thread plays with one set of weights: a rollout, or a whole episode."""

    changed: dict[str, np.ndarray] = field(default_factory=dict)  # the weights that differ from the global network's
    whole_episode: bool = False
    scored: bool = True  # its episodes are the run's own, and are logged
    rollouts: list[Rollout] = field(default_factory=list)  # of a whole episode, only a sample
    reward: float = 0.0


class BatchUpdate:
    """The threads play a batch together, and the global network is changed once for all of it."""

    steps = 0  # that a batch holds at once
    whole_episodes = False  # it waits for episodes to end, so a game that never ends gets a time limit

    def check(self, config: Config, route: str | None) -> None:
        require(config, "accumulate", 1, "it updates once for a batch")
        require(config, "bonus", "none", "its batches take no bonus")
        require_threads(config, route, "its threads share each batch")

    def attach(self, network: Network, optimizer: SharedOptimizer, blank: Rollout, compile: Callable[..., Any]) -> None:
        """To the global network. `blank` is shaped like a rollout, and `compile(function, *examples)` traces a call."""
        raise NotImplementedError

    def plan(self, random: np.random.Generator) -> list[WorkItem]:
        """The next batch, still to be played."""
        raise NotImplementedError

    def improve(
        self, items: list[WorkItem], rate: float, progress: ProgressSnapshot, random: np.random.Generator
    ) -> dict[str, float]:
        """Changes the global network, and returns metrics. `rate` is the annealed learning rate."""
        raise NotImplementedError


def flattened(tensors: Sequence[Any]) -> tf.Tensor:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)


def shaped_like(flat: Any, variables: Sequence[tf.Variable]) -> list[Any]:
    ends = np.cumsum([variable.shape.num_elements() for variable in variables]).tolist()
    reshape = np.reshape if isinstance(flat, np.ndarray) else tf.reshape
    return [
        reshape(flat[start:end], tuple(v.shape)) for start, end, v in zip([0, *ends], ends, variables, strict=False)
    ]


def assign_flat(flat: Any, variables: Sequence[tf.Variable]) -> tuple[()]:
    for variable, value in zip(variables, shaped_like(flat, variables), strict=True):
        variable.assign(value)
    return ()


def merge_moments(network: Network, moments: dict[str, Moments]) -> None:
    if not all(np.isfinite(part).all() for pair in moments.values() for part in pair):
        raise FloatingPointError(
            "the statistics of a batch hold NaN or infinity; look for huge rewards or observations"
        )
    for name, batch in moments.items():
        network.moments[name].merge(batch, tf.constant(True))
