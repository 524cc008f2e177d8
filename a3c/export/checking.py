"""Compares an export with its agent, over an episode of made-up observations."""

import copy
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from a3c.acting.policy_runner import PolicyRunner
from a3c.export.policy import ExportedPolicy

Answer = Callable[[dict[str, np.ndarray]], dict[str, Any]]  # runs an export greedily, on a batch of one
_STEPS = 8


class UnexportableError(ValueError):
    """The format cannot hold this agent."""


def check_against(runner: PolicyRunner, policy: ExportedPolicy, answer: Answer) -> None:
    interface, codec, random = runner.model.interface, policy.codec, np.random.default_rng(0)
    space, runner = copy.deepcopy(interface.observation_space), runner.clone(random)
    space.seed(0)
    kept = {"state": np.zeros((1, policy.state_size), np.float32)} if policy.state_size else {}
    for _ in range(_STEPS):
        observation, mask = space.sample(), None
        inputs = kept | {name: _picked(observation, path) for name, path in codec.paths.items()}
        if interface.open_mask is not None and (choices := interface.actions.discrete):
            mask = np.concatenate([random.permutation(size) % 3 != 1 for size in choices.sizes])
            inputs["action_mask"] = mask[None]
        found = {name: np.asarray(output) for name, output in answer(inputs).items()}
        decision = runner.decide(runner.see(observation, mask), greedy=True)
        expected = {"value": decision.value} | codec.each_option(decision.step.shown)
        for name, path in codec.action_paths.items():
            if found[name].dtype.kind == "f":  # rounding may decide between two choices
                expected[name] = _picked(decision.action, path)
        for name, own in expected.items():
            own = np.asarray(own, float)
            if not np.allclose(found[name], own, 1e-3, 1e-4 * np.abs(own[own > -1e29]).max(initial=1)):
                raise UnexportableError(f"the model gives the {name} {found[name][0]}, where the agent gives {own}")
        kept = {name: found[name] for name in kept}


def _picked(nest: Any, path: tuple[str | int, ...]) -> np.ndarray:
    return np.asarray(functools.reduce(operator.getitem, path, nest))[None]
