"""What policies that act over time share: a decision gives a plan of several steps, which is then played out."""

from __future__ import annotations  # evaluating a field's annotation would import TensorFlow

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from a3c.algorithms.a3c import A3CSettings
from a3c.algorithms.protocol import PolicyStep, Tensors
from a3c.algorithms.requirements import require
from a3c.algorithms.stochastic_policy import Decisions, StochasticPolicy
from a3c.networks.network import Network, State
from a3c.settings.config import setting
from game.actions import ActionCodec, DiscreteActions
from game.interface import Interface
from trainer.compute.lazy import tf
from trainer.rollout import Rollout

MADE, BEHAVIOUR, LENGTH, PLAN = range(4)  # where a step's parameters hold these; the first action's follow the plan


@dataclass(frozen=True, kw_only=True)
class MacroActionSettings(A3CSettings):
    longest_decision: int = setting(
        5, "the most steps that an action is held, or that a sequence has", low=1, high=64, fixed=True
    )


class Proposal(NamedTuple):
    """What each of B environments would do, if it were to decide now."""

    plans: tf.Tensor  # [B, longest_decision, D]
    lengths: tf.Tensor  # [B]
    log_probability: tf.Tensor  # [B]
    first: tf.Tensor  # [B, ...]: the parameters of the first action's distribution


class MacroActionPolicy(StochasticPolicy):
    """It carries the count of planned steps that are left, then those steps. An episode's end clears both."""

    def __init__(self, config: MacroActionSettings, actions: ActionCodec) -> None:
        super().__init__(config, actions)
        self.longest = config.longest_decision
        self._plan_size = self.longest * actions.sample_shape[0]
        self.carried = 1 + self._plan_size
        self.shape = (PLAN + self._plan_size + math.prod(self.distribution.shape),)

    def check(self, interface: Interface, route: str | None) -> None:
        require(self.config, "action_mask", False, "a planned action may be forbidden by the time it is played")

    def propose(self, network: Network, outputs: Tensors, noise: Tensors) -> Proposal:
        """outputs: [B, size] for each head."""
        raise NotImplementedError

    def evaluate_plans(
        self, network: Network, outputs: Tensors, plans: tf.Tensor, lengths: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns the log-probability [N] and the entropy [N] of plans, and the first action's parameters [N, ...].

        plans: [N, longest_decision, D]. outputs: [N, size] for each head.
        """
        raise NotImplementedError

    def step(self, network: Network, observation: Tensors, state: State, noise: Tensors) -> PolicyStep:
        outputs, values, after = self.forward(network, observation, state)
        proposal = self.propose(network, outputs, noise)

        def rows(*parts: tf.Tensor) -> tf.Tensor:
            return tf.concat([tf.cast(tf.reshape(part, (values.shape[0], -1)), tf.float32) for part in parts], 1)

        made, width = state[-1][:, :1] < 1, self.actions.sample_shape[0]
        agenda = tf.where(made, rows(proposal.lengths, proposal.plans), state[-1])
        actions = tf.cast(agenda[:, 1 : 1 + width], self.actions.sample_dtype)
        parameters = rows(made, proposal.log_probability, agenda, proposal.first)
        carried = rows(agenda[:, :1] - 1, tf.roll(agenda[:, 1:], -width, 1))
        return PolicyStep(actions, parameters, values, (*after[:-1], carried), self.distribution.shown(proposal.first))

    def valid(self, policies: np.ndarray, actions: np.ndarray) -> bool:
        first = policies[..., PLAN + self._plan_size :].reshape(*actions.shape[:2], *self.distribution.shape)
        # A held amount was drawn for an earlier observation, so this step's distribution says nothing of it.
        judged = (policies[..., MADE] > 0) | isinstance(self.actions, DiscreteActions)
        return (
            np.array_equal(policies[..., PLAN : PLAN + actions.shape[-1]], actions)
            and bool(np.isin(policies[..., LENGTH], range(1, self.longest + 1)).all())
            and self.distribution.could_give(first[judged], actions[judged])
        )

    def decisions(self, network: Network, outputs: Tensors, rollout: Rollout) -> Decisions:
        policies, (steps, batch) = rollout.policies, rollout.rewards.shape
        flat = {name: tf.reshape(output[:-1], (steps * batch, -1)) for name, output in outputs.items()}
        plans = tf.reshape(policies[..., PLAN : PLAN + self._plan_size], (steps * batch, self.longest, -1))
        lengths = tf.cast(tf.reshape(policies[..., LENGTH], [-1]), tf.int32)
        results = self.evaluate_plans(network, flat, tf.cast(plans, rollout.actions.dtype), lengths)
        log_probability, entropy, parameters = (tf.reshape(x, (steps, batch, *x.shape[1:])) for x in results)
        return Decisions(log_probability, policies[..., BEHAVIOUR], entropy, policies[..., MADE] > 0, parameters)
