"""One player's frame stack and recurrent state, over a network that others may share."""

from typing import Any, NamedTuple

import numpy as np

from a3c.acting.model import Model
from a3c.algorithms.protocol import PolicyStep
from a3c.networks.distributions import FORBIDDEN, GREEDY, Random
from a3c.networks.network import Network
from game.observations import Observation
from trainer.compute.compiled import Compiled


class Decision(NamedTuple):
    action: Any  # as the game takes it
    value: float
    step: PolicyStep  # for a batch of 1

    def shown(self) -> dict[str, np.ndarray]:
        """What the policy shows of it, without the batch axis. NaN stands for a masked Q value."""
        rows = {name: np.asarray(amounts)[0] for name, amounts in self.step.shown.items()}
        return {name: np.where(row > FORBIDDEN / 2, row, np.nan) for name, row in rows.items()}


class PolicyRunner:
    def __init__(self, model: Model, network: Network, act: Compiled, random: np.random.Generator) -> None:
        """`act` is compiled for a batch of 1."""
        self.model, self.network, self.random = model, network, random
        self._act = act
        self.reset_state()

    def clone(self, random: np.random.Generator) -> PolicyRunner:
        """For another player of the same network."""
        return PolicyRunner(self.model, self.network, self._act, random)

    def reset_state(self) -> None:
        self.state = self.network.initial_state(1)
        self._previous: Observation | None = None

    def see(self, observation: Any, action_mask: Any) -> Observation:
        """Checks and stacks it. Nothing is remembered before `decide`."""
        return self.model.interface.encode(observation, self._previous, action_mask)

    def value(self, seen: Observation) -> float:
        return float(self._step(seen, GREEDY).values[0])

    def decide(self, seen: Observation, greedy: bool) -> Decision:
        step = self._step(seen, GREEDY if greedy else self.random)
        self.state, self._previous = step.state, seen
        return Decision(self.model.interface.actions.decode(step.actions[0]), float(step.values[0]), step)

    def _step(self, seen: Observation, random: Random) -> PolicyStep:
        return self.model.act(self._act, {name: part[None] for name, part in seen.items()}, self.state, random, None)


def new_runner(model: Model) -> PolicyRunner:
    """With a network of its own, whose weights are still to be written."""
    network = model.factory.build()
    return PolicyRunner(model, network, model.compile_act(network, 1, shown=True), np.random.default_rng())
