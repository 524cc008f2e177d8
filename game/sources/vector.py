"""A Gymnasium VectorEnv, in any of its three ways of beginning the next episode."""

import contextlib
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from game.actions import random_action
from game.errors import BadStepError, UnusableGameError
from game.interface import Interface, mask_in
from game.observations import MASK, Observation
from game.source import Step
from game.sources.validation import LARGEST_REWARD, checked_reset, checked_reward, five_results, numbers_in


def autoreset_mode(envs: VectorEnv) -> AutoresetMode:
    return AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))


class VectorSource:
    """Reads a whole batch at once, so a simulator that is batched natively keeps its speed."""

    def __init__(self, envs: VectorEnv, count: int, interface: Interface, seed: int) -> None:
        if envs.num_envs != count:
            raise UnusableGameError(
                f"the vector environment has {envs.num_envs} copies, but envs_per_thread is {count}"
            )
        self._envs, self._interface, self._seed, self._mode = envs, interface, int(seed), autoreset_mode(envs)
        self._none = np.zeros(count, bool)
        self._ended = self._none

    def wait_until_ready(self) -> None:
        """They are reset by `observe`."""

    def observe(self) -> Observation:
        self._last = self._see(*checked_reset(self._envs, self._seed), None, self._none)
        return self._last

    def step(self, samples: np.ndarray) -> Step:
        observation, rewards, terminated, truncated, info = five_results(
            self._envs, self._interface.actions.decode(samples)
        )
        rewards = self._each("the reward", rewards, float)
        if not (np.abs(rewards) <= LARGEST_REWARD).all():
            checked_reward(rewards[np.argmax(np.abs(rewards))])
        terminated = self._each("terminated", terminated, bool)
        truncated = self._each("truncated", truncated, bool) & ~terminated
        ended, before = terminated | truncated, self._last
        same_step = self._mode is AutoresetMode.SAME_STEP
        seen = self._see(observation, info, before, self._none if same_step else ended)
        step = Step(seen, rewards, terminated, truncated)
        final_info = info.get("final_info", {}) if same_step else info
        step.final_info = {index: numbers_in(row(final_info, index) or {}) for index in np.flatnonzero(ended).tolist()}
        if truncated.any():
            step.final_observation = {name: part.copy() for name, part in seen.items()}
            for index in np.flatnonzero(truncated).tolist() if same_step else ():
                self._read_final(step.final_observation, index, info, before)

        if self._mode is AutoresetMode.NEXT_STEP:  # those that had ended have ignored their action, and begun anew
            begun, self._ended = self._ended, ended
            step.idle, step.terminated = begun, terminated | begun
        else:
            begun = ended
        if self._mode is AutoresetMode.DISABLED and ended.any():
            observation, info = self._envs.reset(options={"reset_mask": ended})
        if begun.any() and (self._mode is AutoresetMode.DISABLED or self._interface.observations.frames > 1):
            for name, part in self._see(observation, info, None, ~begun).items():
                seen[name][begun] = part[begun]
        self._last = seen
        return step

    def close(self) -> None:
        """Whoever made them closes them."""

    def _each(self, name: str, values: Any, kind: type) -> np.ndarray:
        try:
            return np.array(values, kind).reshape(len(self._none))
        except (TypeError, ValueError) as error:
            raise BadStepError(f"{name} must have one entry for each of the {len(self._none)} copies") from error

    def _see(
        self, observation: Any, info: Mapping[str, Any], before: Observation | None, over: np.ndarray
    ) -> Observation:
        """No action follows in the rows that are `over`, so they need no mask."""
        interface = self._interface
        seen = interface.observations.encode(observation, before, over.shape)
        if MASK in interface.parts and (discrete := interface.actions.discrete):
            masks = zip(offered_masks(self._envs, observation, info), over, strict=True)
            seen[MASK] = np.stack([discrete.encode_mask(interface.last_mask(x) if last else x) for x, last in masks])
        return seen

    def _read_final(self, final: Observation, index: int, info: Mapping[str, Any], before: Observation) -> None:
        if "final_obs" not in info:
            raise BadStepError('a vector environment that resets in the same step must give info["final_obs"]')
        observation, mask = row(info["final_obs"], index), mask_in(row(info.get("final_info", {}), index))
        mask = self._interface.last_mask(mask_in(observation) if mask is None else mask)
        for name, part in self._interface.encode(observation, row(before, index), mask).items():
            final[name][index] = part


def row(batch: Any, index: int) -> Any:
    """One copy's share of an info or an observation. An info's `_key` says which copies have its `key`."""
    if isinstance(batch, Mapping):
        return {
            key: row(member, index)
            for key, member in batch.items()
            if not (str(key).startswith("_") and str(key)[1:] in batch)
            and (f"_{key}" not in batch or batch[f"_{key}"][index])
        }
    if isinstance(batch, tuple) and not isinstance(batch[0], str):
        return tuple(row(member, index) for member in batch)
    return batch[index] if isinstance(batch, list | tuple) or getattr(batch, "shape", None) else batch


def offered_masks(envs: Any, observation: Any, info: Mapping[str, Any]) -> list[Any]:
    """One for each copy, as `offered_mask` finds it."""
    masks, base = mask_in(info), envs.unwrapped
    if masks is None and (method := getattr(envs, "action_masks", None) or getattr(base, "action_masks", None)):
        masks = method()
    masks = mask_in(observation) if masks is None else masks
    if masks is None and hasattr(base, "call") and all(base.call("has_wrapper_attr", "action_masks")):
        return list(base.call("action_masks"))
    return [row(masks, index) for index in range(envs.num_envs)]


class FirstCopy(gym.Env[Any, Any]):
    """A vector environment as an ordinary one, to play one episode at a time. The other copies play along."""

    def __init__(self, envs: VectorEnv, interface: Interface) -> None:
        self._envs, self._actions, self._mode = envs, interface.actions, autoreset_mode(envs)
        self.observation_space, self.action_space = envs.single_observation_space, envs.single_action_space
        self.metadata, self.render_mode = envs.metadata, envs.render_mode
        self._masks: list[Any] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self._first(*checked_reset(self._envs, seed))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        envs, space = self._envs, self.action_space
        actions = [action, *(self._allowed(mask, action) for mask in self._masks[1:])]
        empty: Any = create_empty_array(space, envs.num_envs)
        observation, rewards, terminated, truncated, info = five_results(envs, concatenate(space, actions, empty))
        seen, own = self._first(observation, info)
        ended = np.logical_or(terminated, truncated)
        if ended[0] and self._mode is AutoresetMode.SAME_STEP:
            seen, own = own.get("final_obs", seen), own.get("final_info", {})
        elif not ended[0] and ended.any() and self._mode is AutoresetMode.DISABLED:
            masks = offered_masks(envs, *envs.reset(options={"reset_mask": ended}))
            self._masks = [new if over else old for new, old, over in zip(masks, self._masks, ended, strict=True)]
        return seen, checked_reward(rewards[0]), bool(terminated[0]), bool(truncated[0]), own

    def render(self) -> Any:
        pictures = self._envs.render()
        return None if pictures is None else pictures[0]

    def close(self) -> None:
        self._envs.close()

    def _first(self, observation: Any, info: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        self._masks = offered_masks(self._envs, observation, info)
        own = row(info, 0) | ({} if self._masks[0] is None else {"action_mask": self._masks[0]})
        return next(iterate(self._envs.observation_space, observation)), own

    def _allowed(self, mask: Any, otherwise: Any) -> Any:
        with contextlib.suppress(BadStepError):
            return otherwise if mask is None else random_action(self._actions, mask, self.np_random)
        return otherwise
