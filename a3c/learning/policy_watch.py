"""Measures how far the updates move the policy."""

from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from a3c.acting.model import Model
from a3c.acting.update_info import RolloutSource, RolloutStats
from a3c.algorithms.protocol import Policy
from a3c.networks.distributions import GREEDY
from trainer.compute.compiled import Compiled
from trainer.compute.devices import CPU
from trainer.rollout import Rollout
from trainer.system.supervisor import Heartbeat

_EVERY = 16  # updates from fresh rollouts


class PolicyWatch:
    """Now and then, asks the policy about the same observations before a rollout's updates and after them."""

    def __init__(self, source: RolloutSource, model: Model, act: Compiled) -> None:
        self._source, self._model, self._act = source, model, act
        self._compares = type(model.algorithm.policy).compare is not Policy.compare
        self._count = 0
        self._before: tuple[Any, np.ndarray] | None = None
        self._metrics: dict[str, float] = {}

    def next_rollout(self, heartbeat: Heartbeat) -> Rollout | None:
        if self._before:
            (inputs, before), self._before = self._before, None
            with tf.device(CPU):
                self._metrics = self._model.algorithm.policy.compare(before, self._parameters(inputs))
        self._rollout = self._source.next_rollout(heartbeat)
        return self._rollout

    def take_stats(self) -> RolloutStats:
        """It is called just before the updates."""
        if self._compares and self._rollout and not self._count % _EVERY:
            with tf.device(self._model.factory.device):
                first = {name: np.asarray(part[0]) for name, part in self._rollout.observations.items()}
            inputs = first, tuple(map(np.asarray, self._rollout.initial_state))
            self._before = inputs, self._parameters(inputs)
        self._count += 1
        stats, own, self._metrics = self._source.take_stats(), self._metrics, {}
        return replace(stats, metrics=stats.metrics | own) if own else stats

    def _parameters(self, inputs: Any) -> np.ndarray:
        observation, state = inputs
        return self._model.act(self._act, observation, state, GREEDY, None).parameters
