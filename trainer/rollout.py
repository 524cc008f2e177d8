"""What an actor hands to an algorithm."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Array = Any  # NumPy while it is filled, a tensor while it is learned from


class Rollout(NamedTuple):
    """T steps of B environments, time-major and of fixed shapes. Frames stay uint8."""

    observations: dict[str, Array]  # [T + 1, B, ...]; the last is the one to bootstrap from
    actions: Array  # [T, B, D]
    policies: Array  # [T, B, ...]: the parameters of the policy that chose them
    rewards: Array  # [T, B], clipped if that was asked for
    terminated: Array  # [T, B]: the return ends here with no bootstrap; a lost life may count
    truncated: Array  # [T, B]: the return ends here and bootstraps from `final_values`
    final_values: Array  # [T, B]: the value of the true last observation where truncated, else 0
    restarted: Array  # [T, B]: a new episode begins after this step, with empty memory
    past_returns: Array  # [T, B]: the discounted sum of rewards so far, which measures their scale
    counted: Array  # [T, B]: false for padding after a session that left, and for a step that only reset its copy
    extras: dict[str, Array]  # [any, B, ...] each: what only some algorithms ask for
    initial_state: tuple[Array, ...]  # [B, units] each: the memory before the first step, and any previous action

    def store(self, when: int | slice, observation: dict[str, np.ndarray]) -> None:
        for name, parts in self.observations.items():
            parts[when] = observation[name]


def stack_trajectories(columns: Sequence[tuple[Rollout, int]]) -> Rollout:
    """A new rollout from one environment's column of each of these."""
    rollouts, picks = zip(*columns, strict=True)
    observations, *fields, extras, states = zip(*rollouts, strict=True)

    def join(arrays: Sequence[np.ndarray]) -> np.ndarray:
        first = arrays[0]
        joined = np.empty((len(first), len(picks), *first.shape[2:]), first.dtype)
        for place, (array, pick) in enumerate(zip(arrays, picks, strict=True)):
            joined[:, place] = array[:, pick]
        return joined

    def join_each(named: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        return {name: join([arrays[name] for arrays in named]) for name in named[0]}

    return Rollout._make(
        (
            join_each(observations),
            *map(join, fields),
            join_each(extras),
            tuple(join([part[None] for part in parts])[0] for parts in zip(*states, strict=True)),
        )
    )
