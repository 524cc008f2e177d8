"""Trust region policy optimisation (Schulman 2015, arXiv:1502.05477) with generalised advantages."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from a3c.algorithms.batch_update import BatchUpdate, WorkItem, assign_flat, flattened, merge_moments
from a3c.algorithms.protocol import Algorithm
from a3c.algorithms.requirements import require
from a3c.algorithms.reward_scale import from_rewards, to_rewards
from a3c.algorithms.stochastic_policy import PolicyGradientSettings, StochasticPolicy
from a3c.networks.network import Network
from a3c.returns import advantages, masked_moments, rewards_and_discounts
from a3c.settings.config import setting
from game.interface import Interface
from game.observations import MASK
from trainer.compute.accum_trainer import clip_gradients
from trainer.compute.lazy import tf
from trainer.compute.optimizers import SharedOptimizer
from trainer.progress import ProgressSnapshot
from trainer.rollout import Rollout, stack_trajectories

_CONJUGATE_STEPS = _HALVINGS = 10
_VALUE_BATCH = 256

Steps = dict[str, Any]  # a batch's observations, actions, policies and advantages, [N, ...] each


@dataclass(frozen=True, kw_only=True)
class TRPOSettings(PolicyGradientSettings):
    batch_steps: int = setting(2048, "steps in a TRPO batch; at least a rollout a thread", low=1, high=10**7)
    kl_limit: float = setting(0.01, "the largest mean KL divergence of its step", above=0, high=10)
    damping: float = setting(0.1, "added to the diagonal of the Fisher matrix", low=0, high=1000)
    value_epochs: int = setting(5, "passes over the batch to fit the value", low=1, high=1000)


class TRPO(Algorithm):
    Settings, Policy, unused = TRPOSettings, StochasticPolicy, ("loss_reduction",)

    @classmethod
    def check(cls, config: Any, interface: Interface, route: str | None) -> None:
        require(config, "lstm", False, "it learns from single steps; use frame_stack instead")
        require(config, "shared_encoder", False, "fitting the value must not move the policy")

    def updates(self) -> TrustRegion:
        return TrustRegion(self.config, self.policy)


class TrustRegion(BatchUpdate):
    def __init__(self, config: TRPOSettings, policy: StochasticPolicy) -> None:
        self._config, self._distribution, self.steps = config, policy.distribution, config.batch_steps

    def attach(self, network: Network, optimizer: SharedOptimizer, blank: Rollout, compile: Callable[..., Any]) -> None:
        self._network, self._optimizer = network, optimizer
        self.variables = [v for name, v in network.trainable.items() if name.startswith(("policy/", "heads/policy/"))]
        self._items = max(math.ceil(self.steps / blank.rewards.size), self._config.threads or 1)
        self.prepare = compile(self._prepare, _joined([blank] * self._items))
        steps, returns, _ = self.prepare.outputs
        vector = flattened(self.variables)
        self.gradient, self.judge = compile(self._gradient, steps), compile(self._judge, steps)
        self.fisher_times = compile(self._fisher_times, steps, vector)
        self._write = compile(lambda flat: assign_flat(flat, self.variables), vector)
        picks = np.zeros(min(_VALUE_BATCH, returns.shape[0]), np.int32)
        self._dtypes = {name: part.dtype for name, part in steps["observations"].items()}
        self._gatherable = compile(_gatherable, steps["observations"])
        self._fit = compile(self._fit_values, self._gatherable.outputs, returns, picks, np.float32(0))

    def plan(self, random: np.random.Generator) -> list[WorkItem]:
        return [WorkItem() for _ in range(self._items)]

    def improve(
        self, items: list[WorkItem], rate: float, progress: ProgressSnapshot, random: np.random.Generator
    ) -> dict[str, float]:
        steps, returns, moments = self.prepare(_joined([item.rollouts[0] for item in items]))
        metrics = self.step_policy(steps)
        merge_moments(self._network, moments)  # only now: the policy that played must stand still until its step
        size, errors = min(_VALUE_BATCH, len(returns)), []
        observations = self._gatherable(steps["observations"])
        for _ in range(self._config.value_epochs):
            order = random.permutation(len(returns))[: len(returns) // size * size]
            errors = [float(self._fit(observations, returns, picks, rate)) for picks in order.reshape(-1, size)]
        return metrics | {"loss/value": float(np.mean(errors))}

    def step_policy(self, steps: Steps) -> dict[str, float]:
        """The natural gradient, halved until the surrogate rises within the KL limit. Or else nothing changes."""
        gradient, limit = self.gradient(steps).numpy().astype(float), self._config.kl_limit
        if not np.isfinite(gradient).all():
            raise FloatingPointError("the gradient holds NaN or infinity; look for huge rewards or observations")

        def curved(vector: np.ndarray) -> np.ndarray:
            return self.fisher_times(steps, vector).numpy() + self._config.damping * vector

        before, _, entropy = map(float, self.judge(steps))
        metrics = {"gradient_norm": float(np.linalg.norm(gradient)), "entropy": entropy, "kl": 0.0, "step_share": 0.0}
        direction, start = conjugate_gradient(curved, gradient, _CONJUGATE_STEPS), flattened(self.variables).numpy()
        if not (curvature := direction @ curved(direction)) > 0:
            return metrics
        for share in 0.5 ** np.arange(_HALVINGS):
            self._write(start + share * math.sqrt(2 * limit / curvature) * direction)
            after, kl, _ = map(float, self.judge(steps))
            if after > before and kl <= limit:
                return metrics | {"kl": kl, "step_share": float(share)}
        self._write(start)
        return metrics

    def _prepare(self, rollout: Rollout) -> tuple[Steps, tf.Tensor, Any]:
        config, network = self._config, self._network
        values = to_rewards(network.unroll(rollout)["value"][..., 0], network, config)
        advantage = advantages(*rewards_and_discounts(rollout, config.gamma), values, config.gae_lambda)
        advantage = tf.where(rollout.counted, advantage, 0.0)
        mean, variance = masked_moments(advantage, rollout.counted)
        steps = {
            "observations": {name: part[:-1] for name, part in rollout.observations.items()},
            "actions": rollout.actions,
            "policies": rollout.policies,
            "advantages": tf.where(rollout.counted, tf.math.divide_no_nan(advantage - mean, tf.sqrt(variance)), 0.0),
        }
        steps, returns = tf.nest.map_structure(
            lambda x: tf.reshape(x, (-1, *x.shape[2:])), (steps, values[:-1] + advantage)
        )
        moments = network.measure(rollout.observations) | {"return": tf.nn.moments(rollout.past_returns, [0, 1])}
        return steps, returns, moments

    def policy(self, steps: Steps) -> tf.Tensor:
        observations = steps["observations"]
        return self._distribution.parameters(self._network.single(observations)["policy"], observations.get(MASK))

    def _judge(self, steps: Steps) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The surrogate, the KL divergence from the policy that played, and the entropy."""
        distribution, old, new = self._distribution, steps["policies"], self.policy(steps)
        gain = distribution.log_probability(new, steps["actions"]) - distribution.log_probability(old, steps["actions"])
        entropy = tf.reduce_mean(distribution.entropy(new))
        surrogate = tf.reduce_mean(tf.exp(gain) * steps["advantages"]) + self._config.entropy_beta * entropy
        return surrogate, tf.reduce_mean(distribution.divergence(old, new)), entropy

    def _gradient(self, steps: Steps) -> tf.Tensor:
        return self._slope(self._judge(steps)[0])

    def _fisher_times(self, steps: Steps, vector: tf.Tensor) -> tf.Tensor:
        """The Fisher matrix is the Hessian of the mean KL divergence, where that is 0."""
        policy = self.policy(steps)
        kl = tf.reduce_mean(self._distribution.divergence(tf.stop_gradient(policy), policy))
        return self._slope(tf.reduce_sum(self._slope(kl) * vector))

    def _slope(self, x: tf.Tensor) -> tf.Tensor:
        return flattened(tf.gradients(x, self.variables, unconnected_gradients="zero"))

    def _fit_values(
        self, observations: dict[str, tf.Tensor], returns: tf.Tensor, picks: tf.Tensor, rate: tf.Tensor
    ) -> tf.Tensor:
        network, config = self._network, self._config
        picked = {name: tf.cast(tf.gather(part, picks), self._dtypes[name]) for name, part in observations.items()}
        values = network.single(picked)["value"][:, 0]
        error = tf.reduce_mean(tf.square(from_rewards(tf.gather(returns, picks), network, config) - values))
        gradients = tf.gradients(error, network.get_vars(), unconnected_gradients="zero")
        gradients, norm = clip_gradients(gradients, config.clip_norm, each_tensor=config.clip_each_tensor)
        self._optimizer.apply(gradients, rate, tf.math.is_finite(norm))
        return error


def conjugate_gradient(times: Callable[[np.ndarray], np.ndarray], target: np.ndarray, steps: int) -> np.ndarray:
    """Approaches the x with times(x) = target, for a symmetric positive definite matrix.

    Each direction is made conjugate to all earlier ones. The usual recurrence, which uses only the last, relies on
    exact products, and is about 10% off when a GPU rounds them to TF32.
    """
    x, residual = np.zeros_like(target), target
    history: list[tuple[np.ndarray, np.ndarray]] = []  # each direction, and its image divided by its curvature
    for _ in range(steps):
        if residual @ residual <= 1e-10 * (target @ target):
            break
        direction = residual
        for previous_direction, scaled_image in history:
            direction = direction - (direction @ scaled_image) * previous_direction
        image = times(direction)
        if not (curvature := direction @ image) > 0:
            break
        length = direction @ residual / curvature
        x, residual = x + length * direction, residual - length * image
        history.append((direction, image / curvature))
    return x


def _joined(rollouts: list[Rollout]) -> Rollout:
    return stack_trajectories([(rollout, column) for rollout in rollouts for column in range(rollout.rewards.shape[1])])


def _gatherable(observations: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """A GPU cannot gather uint8, and float16 holds it exactly."""
    return {name: tf.cast(part, tf.float16) if part.dtype == tf.uint8 else part for name, part in observations.items()}
