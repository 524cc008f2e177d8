"""The noisy cross-entropy method (Szita and Lorincz 2006) over the weights of a deterministic policy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from a3c.algorithms.batch_update import BatchUpdate, WorkItem, assign_flat, flattened, merge_moments, shaped_like
from a3c.algorithms.protocol import Algorithm, Tensors, ThreadProgress
from a3c.algorithms.requirements import require
from a3c.algorithms.stochastic_policy import StochasticPolicy
from a3c.networks.distributions import GREEDY, Random
from a3c.networks.network import Network, NetworkSpec, State
from a3c.settings.config import Config, setting
from a3c.settings.memory import require_memory
from game.actions import ActionCodec
from game.interface import Interface
from trainer.compute.lazy import tf
from trainer.compute.optimizers import SharedOptimizer
from trainer.progress import ProgressSnapshot
from trainer.rollout import Rollout


@dataclass(frozen=True, kw_only=True)
class CEMSettings(Config):
    population: int = setting(40, "CEM's candidates in a generation", low=2, high=10_000)
    elite_share: float = setting(0.2, "the share of them that the next is fitted to", above=0, high=1)
    weight_variance: float = setting(1.0, "the variance of the first generation's weights", above=0, high=10**6)
    weight_noise: float = setting(0.1, "added to the variance; it fades by mid-run", low=0, high=10**6)


class DeterministicPolicy(StochasticPolicy):
    """Always greedy, and with 0 for a value."""

    def noise(self, random: Random, batch: int, progress: ThreadProgress | None) -> Tensors:
        return super().noise(GREEDY, batch, progress)

    def forward(self, network: Network, observation: Tensors, state: State) -> tuple[Tensors, tf.Tensor, State]:
        outputs, state = network.step(observation, state)
        return outputs, tf.zeros(outputs["policy"].shape[0]), state


class CEM(Algorithm):
    """The global network holds the mean of the weights."""

    Settings, Policy = CEMSettings, DeterministicPolicy
    unused = (
        *("gamma", "loss_reduction", "normalize_rewards", "optimizer", "clip_norm", "clip_each_tensor", "momentum"),
        *("learning_rate", "learning_rate_low", "learning_rate_high", "learning_rate_position"),
        *("rmsprop_decay", "rmsprop_epsilon", "rmsprop_initial"),
        *("orthogonal_rate", "orthogonal_momentum", "weight_decay", "decay_until"),
    )

    def __init__(self, config: CEMSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.variance = np.array(config.weight_variance)  # of each weight, after the first generation

    @classmethod
    def check(cls, config: Any, interface: Interface, route: str | None) -> None:
        for name in "envs_per_thread", "t_max":
            require(config, name, 1, "a thread plays each candidate's episode by itself")

    def network(self) -> NetworkSpec:
        return NetworkSpec({"policy": self.policy.heads["policy"]}, {})

    def updates(self) -> Generations:
        return Generations(self)

    def state(self) -> dict[str, np.ndarray]:
        return {"variance": self.variance}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.variance = state["variance"]


class Generations(BatchUpdate):
    """Batches of candidates alternate with batches in which the mean plays. Only those are the run's scores."""

    whole_episodes = True

    def __init__(self, algorithm: CEM) -> None:
        self._algorithm, self._config, self._mean_is_due = algorithm, algorithm.config, False

    def attach(self, network: Network, optimizer: SharedOptimizer, blank: Rollout, compile: Callable[..., Any]) -> None:
        self._network = network
        needed = 3 * 4 * self._config.population * flattened(network.get_vars()).shape[0]  # three copies, in float32
        require_memory(needed, "the candidates", self._config, "population", "lower it, or hidden_size")

    def plan(self, random: np.random.Generator) -> list[WorkItem]:
        if self._mean_is_due:
            return [WorkItem(whole_episode=True) for _ in range(self._config.eval_episodes)]
        names, variables = self._network.trainable, self._network.get_vars()
        mean, spread = flattened(variables).numpy(), np.sqrt(self._algorithm.variance).astype(np.float32)
        drawn = mean + spread * random.standard_normal((self._config.population, mean.size), np.float32)
        changes = (dict(zip(names, shaped_like(weights, variables), strict=True)) for weights in drawn)
        return [WorkItem(changed, whole_episode=True, scored=False) for changed in changes]

    def improve(
        self, items: list[WorkItem], rate: float, progress: ProgressSnapshot, random: np.random.Generator
    ) -> dict[str, float]:
        self._mean_is_due = not items[0].scored
        if items[0].scored:
            return {}
        config, network = self._config, self._network
        seen = [rollout.observations for item in items for rollout in item.rollouts]
        merge_moments(network, network.measure({n: np.concatenate([one[n][:1] for one in seen], 1) for n in seen[0]}))
        drawn = np.stack([np.concatenate([part.ravel() for part in item.changed.values()]) for item in items])
        rewards = np.array([item.reward for item in items])
        noise = config.weight_noise * max(1 - 2 * progress.fraction, 0)  # gone by mid-run
        mean, self._algorithm.variance = refit(drawn, rewards, config.elite_share, noise)
        assign_flat(mean, network.get_vars())
        metrics = {"candidates/mean": rewards.mean(), "candidates/best": rewards.max()}
        return {name: float(x) for name, x in (metrics | {"weight_variance": self._algorithm.variance.mean()}).items()}


def refit(drawn: np.ndarray, scores: np.ndarray, share: float, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of the best `share` of candidates [N, weights], with `noise` added to the variance."""
    elite = drawn[np.argsort(scores)[-max(math.floor(share * len(drawn) + 0.5), 1) :]]
    return elite.mean(0), elite.var(0) + noise
