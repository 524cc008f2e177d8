"""The registry of algorithms. Everything else about an algorithm stands in its own file, and in its presets."""

import importlib
from typing import Literal, NamedTuple

from a3c.algorithms.protocol import Algorithm


class Entry(NamedTuple):
    home: str | type[Algorithm]  # the class, or module:Class
    sends: Literal["gradients", "trajectories", "batches"]  # from an actor to the global network
    presets_from: str | None = None  # for a user's algorithm, the one whose presets it inherits

    def load(self) -> type[Algorithm]:
        if not isinstance(self.home, str):
            return self.home
        module, _, name = self.home.partition(":")
        return getattr(importlib.import_module(module), name)


ALGORITHMS = {
    "a3c": Entry("a3c.algorithms.a3c:A3C", "gradients"),
    # V-trace makes A3C's loss IMPALA's, so the two differ only in where gradients are computed.
    "impala": Entry("a3c.algorithms.a3c:A3C", "trajectories"),
    "ppo": Entry("a3c.algorithms.policy.ppo:PPO", "gradients"),
    "sac": Entry("a3c.algorithms.policy.sac:SAC", "gradients"),
    "q": Entry("a3c.algorithms.value.q:OneStepQ", "gradients"),
    "sarsa": Entry("a3c.algorithms.value.sarsa:Sarsa", "gradients"),
    "n-step-q": Entry("a3c.algorithms.value.n_step_q:NStepQ", "gradients"),
    "dqn": Entry("a3c.algorithms.value.dqn:DQN", "gradients"),
    "pgq": Entry("a3c.algorithms.policy.pgq:PGQ", "gradients"),
    "nec": Entry("a3c.algorithms.value.nec:NEC", "gradients"),
    "trpo": Entry("a3c.algorithms.policy.trpo:TRPO", "batches"),
    "cem": Entry("a3c.algorithms.policy.cem:CEM", "batches"),
    "a3c-repeat": Entry("a3c.algorithms.temporal.a3c_repeat:A3CRepeat", "gradients"),
    "a3c-sequence": Entry("a3c.algorithms.temporal.a3c_sequence:A3CSequence", "gradients"),
    "feudal": Entry("a3c.algorithms.temporal.feudal:Feudal", "gradients"),
}
