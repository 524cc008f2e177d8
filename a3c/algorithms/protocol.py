"""What an algorithm declares: its settings, its network, its policy and its updates."""

from __future__ import annotations  # evaluating a field's annotation would import TensorFlow

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from a3c.algorithms.batch_update import BatchUpdate
from a3c.algorithms.samplers import Sampler
from a3c.networks.distributions import Random
from a3c.networks.layers import Layers
from a3c.networks.network import Head, Network, NetworkSpec, State
from a3c.networks.normalisation import Moments
from a3c.settings.checking import SHARED, Setting, describe
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from game.actions import ActionCodec
from game.interface import Interface
from trainer.compute.lazy import tf

Tensors = dict[str, Any]


class ThreadProgress(NamedTuple):
    thread: int
    step: int  # of the whole run


class PolicyStep(NamedTuple):
    actions: tf.Tensor  # [B, D]
    parameters: tf.Tensor  # [B, *Policy.shape]; a rollout keeps them as its `policies`
    values: tf.Tensor  # [B], in the game's reward units
    state: State
    shown: Tensors  # for people: "probabilities" or "q_values" [B, D, options], or "means" [B, D]


class Policy:
    """How to act. Training, a loaded agent and an export all run the same `step`."""

    shape: tuple[int, ...]  # of the parameters, for one step of one environment
    heads: dict[str, Head]  # the network's outputs that it reads
    carried = 0  # numbers that follow an environment from step to step, as the last part of the state

    def __init__(self, config: Any, actions: ActionCodec) -> None:
        self.config, self.actions = config, actions

    def check(self, interface: Interface, route: str | None) -> None:
        """As `Algorithm.check`."""

    def own_layers(self, layers: Layers, features: int) -> Any:
        """What heads cannot express. It becomes `network.own`, and may read the network's output "features"."""

    def noise(self, random: Random, batch: int, progress: ThreadProgress | None) -> Tensors:
        """All the chance in one step. It is drawn outside the graph, as XLA ignores seeds. A trained agent has no
        `progress`."""
        raise NotImplementedError

    def step(self, network: Network, observation: Tensors, state: State, noise: Tensors) -> PolicyStep:
        """observation: [B, ...]."""
        raise NotImplementedError

    def valid(self, policies: np.ndarray, actions: np.ndarray) -> bool:
        """Whether actions [T, B, D] that came in a message fit the parameters beside them."""
        raise NotImplementedError

    def metrics(self, policies: np.ndarray, progress: ThreadProgress) -> dict[str, float]:
        """Numbers to log of a rollout, from its parameters [T, B, ...]."""
        return {}

    def compare(self, before: np.ndarray, after: np.ndarray) -> dict[str, float]:
        """Numbers to log of an update, from the parameters [B, ...] for the same observations before and after it."""
        return {}

    def frozen(self) -> Policy:
        """For an export: the same policy, with nothing that calls back into Python."""
        return self


class Loss(NamedTuple):
    total: tf.Tensor
    metrics: Tensors  # scalars to log
    moments: dict[str, Moments] | None = None  # this rollout's, for the statistics that the network tracks


class GradientUpdate(NamedTuple):
    """After each rollout, `repeats` steps of the shared optimizer on batches from `data`."""

    loss: Callable[[Network, Any], Loss]
    data: Sampler
    repeats: int = 1


Updates = Sequence[GradientUpdate] | BatchUpdate


class Algorithm:
    Settings: ClassVar[type] = Config  # a frozen dataclass, whose fields become flags, YAML keys and keywords
    unused: ClassVar[tuple[str, ...]] = ()  # shared settings that do nothing here, and get a warning
    Policy: ClassVar[type]

    def __init__(self, config: Any, actions: ActionCodec) -> None:
        """It is also built to validate a run, so it should neither use TensorFlow nor take much memory."""
        self.config, self.policy = config, self.Policy(config, actions)
        self.tracked = {
            "return": math.inf
        }  # running statistics that the network keeps, and the rollouts that each spans

    @classmethod
    def check(cls, config: Any, interface: Interface, route: str | None) -> None:
        """Raises ConfigError for what cannot work. `route` says how the actors run, unless as local threads."""

    def network(self) -> NetworkSpec:
        return NetworkSpec(self.policy.heads, self.tracked, self.policy.carried, self.policy.own_layers)

    def updates(self) -> Updates:
        """An update on `Fresh` rollouts, if there is one, comes first."""
        raise NotImplementedError

    def state(self) -> dict[str, np.ndarray]:
        """What it keeps beside the network, for checkpoints."""
        return {}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        pass


def own_settings(algorithm: type[Algorithm]) -> dict[str, Setting]:
    """Those that it and its base classes add to the shared ones."""
    groups = [describe(vars(kind)["Settings"]) for kind in reversed(algorithm.__mro__) if "Settings" in vars(kind)]
    own = {name: setting for group in groups for name, setting in group.items() if SHARED.get(name) != setting}
    for name in own.keys() & SHARED:  # declaring one of these again only changes its default
        if SHARED[name].about.group in ("run", "learner"):
            raise ConfigError(f"{name} is already a setting of every run; rename that of {algorithm.__name__}")
        own[name] = dataclasses.replace(SHARED[name], default=SHARED[name].check(own[name].default))
    return own
