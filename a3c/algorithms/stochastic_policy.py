"""The policy of the actor-critic methods, and the settings that they share."""

from __future__ import annotations  # evaluating a field's annotation would import TensorFlow

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from a3c.algorithms.protocol import Policy, PolicyStep, Tensors, ThreadProgress
from a3c.algorithms.reward_scale import to_rewards
from a3c.losses.penalties import beyond_bounds, log_barrier
from a3c.networks.distributions import FORBIDDEN, Categorical, Gaussian, Random, distribution_for
from a3c.networks.network import Head, Network, State
from a3c.returns import masked_mean
from a3c.settings.config import Config, setting
from game.actions import ActionCodec, ContinuousActions
from game.observations import MASK
from trainer.compute.lazy import tf
from trainer.rollout import Rollout

_NARROWING_STEPS = 10**6  # a longer run spreads the same push over more updates, or its deviation would collapse


@dataclass(frozen=True, kw_only=True)
class PolicyGradientSettings(Config):
    gae_lambda: float = setting(1.0, "lower trusts the value more; 1 gives n-step advantages", low=0, high=1)
    entropy_beta: float = setting(0.01, "the weight of the entropy bonus", low=0, high=1000)


@dataclass(frozen=True, kw_only=True)
class CriticSettings(Config):
    value_weight: float = setting(0.25, "the weight of the squared value error", low=0, high=1000)


@dataclass(frozen=True, kw_only=True)
class PenaltySettings(Config):
    log_barrier: float = setting(0.0, "keeps every choice in use; it fades by mid-run", low=0, high=1000, later=True)
    bound_weight: float = setting(0.0, "draws a Gaussian's means back within the bounds", low=0, high=1000, later=True)
    narrowing: float = setting(0.0, "a cost on a Gaussian's entropy late in the run", low=0, high=1000, later=True)


class Decisions(NamedTuple):
    """What the network now thinks of a rollout's actions, [T, B] each."""

    log_probability: tf.Tensor
    behaviour: tf.Tensor  # the log-probability under the weights that played
    entropy: tf.Tensor
    made: tf.Tensor | None = None  # false where an earlier decision still ran; by default each step is one
    parameters: tf.Tensor = None  # [T, B, ...] of the action's distribution; for a plan, of its first action's

    def get_mask(self, counted: tf.Tensor) -> tf.Tensor:
        """The `counted` steps at which a decision was made."""
        return counted if self.made is None else counted & self.made


class StochasticPolicy(Policy):
    """Samples from a softmax for discrete actions, and from a Gaussian for continuous ones."""

    def __init__(self, config: Config, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.distribution = distribution_for(actions)
        self.shape = self.distribution.shape
        variances = (actions.outputs - (actions.discrete.outputs if actions.discrete else 0)) // 2
        constants = (Gaussian.output_for(config.deviation),) * variances if config.deviation else ()
        self.heads = {"policy": Head(actions.outputs, 0.01, constants), "value": Head(1, 0.1)}

    def noise(self, random: Random, batch: int, progress: ThreadProgress | None) -> Tensors:
        return {"action": self.distribution.noise(random, batch)}

    def step(self, network: Network, observation: Tensors, state: State, noise: Tensors) -> PolicyStep:
        outputs, values, state = self.forward(network, observation, state)
        parameters = self.distribution.parameters(outputs["policy"], observation.get(MASK))
        actions = self.distribution.sample(parameters, noise["action"])
        return PolicyStep(actions, parameters, values, state, self.distribution.shown(parameters))

    def forward(self, network: Network, observation: Tensors, state: State) -> tuple[Tensors, tf.Tensor, State]:
        """The heads' outputs, the values in reward units, and the next state."""
        outputs, state = network.step(observation, state)
        return outputs, to_rewards(outputs["value"][:, 0], network, self.config), state

    def valid(self, policies: np.ndarray, actions: np.ndarray) -> bool:
        return self.distribution.could_give(policies, actions)

    def compare(self, before: np.ndarray, after: np.ndarray) -> dict[str, float]:
        distribution = self.distribution
        if self.shape != distribution.shape:  # a subclass keeps more in its parameters
            return {}
        kl, entropy = np.mean(distribution.divergence(before, after)), np.mean(distribution.entropy_share(after))
        return {"kl": float(kl), "entropy_share": float(entropy)}

    def decisions(self, network: Network, outputs: Tensors, rollout: Rollout) -> Decisions:
        """outputs: [T + 1, B, size] for each head."""
        return self.evaluate_actions(outputs["policy"], rollout)

    def compute_penalty(self, network: Network, parameters: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        """What `PenaltySettings` add to a loss, averaged over the steps in `mask` [T, B]. parameters: [T, B, ...]."""
        config, distribution, terms = self.config, self.distribution, []
        if isinstance(distribution, Categorical) and config.log_barrier:
            _, fraction = network.get_progress()
            allowed = (parameters > FORBIDDEN / 2) & mask[..., None, None]
            terms.append(config.log_barrier * tf.maximum(1 - 2 * fraction, 0.0) * log_barrier(parameters, allowed))
        if isinstance(self.actions, ContinuousActions) and config.bound_weight:
            excess = beyond_bounds(parameters[..., 0, :], self.actions.bounded)
            terms.append(config.bound_weight * masked_mean(excess, mask))
        if isinstance(distribution, Gaussian) and config.narrowing:
            step, fraction = network.get_progress()
            # step / fraction is the length of the run, also if its budget is in minutes.
            weight = config.narrowing * fraction**3 * tf.minimum(_NARROWING_STEPS * fraction / tf.maximum(step, 1), 1.0)
            terms.append(weight * masked_mean(distribution.entropy(parameters), mask))
        return sum(terms, 0.0)

    def evaluate_actions(self, outputs: tf.Tensor, rollout: Rollout) -> Decisions:
        """outputs: the policy head's, [T + 1, B, size]."""
        distribution, actions = self.distribution, rollout.actions
        policy = distribution.parameters(outputs, rollout.observations.get(MASK))[:-1]
        now, then = (distribution.log_probability(parameters, actions) for parameters in (policy, rollout.policies))
        return Decisions(now, then, distribution.entropy(policy), parameters=policy)
