"""Copies of an ordinary Gymnasium environment, stepped together in this process or in worker processes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from game.interface import Interface
from game.observations import Observation
from game.source import Step
from game.sources.validation import checked_reset, checked_step, numbers_in, offered_mask
from game.sources.workers import EnvWorkerPool


def in_this_process(
    envs: Sequence[gym.Env[Any, Any]], interface: Interface, seed: int, limit: int | None
) -> GymnasiumBatchedEnv:
    makers = [partial(_encoded, env, interface, limit) for env in envs]
    return GymnasiumBatchedEnv(SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP), seed)


def in_workers(
    make: Callable[[], Any], count: int, interface: Interface, seed: int, limit: int | None
) -> GymnasiumBatchedEnv:
    make_encoded_env = partial(_make_encoded_env, make, interface, limit)
    return GymnasiumBatchedEnv(EnvWorkerPool(make_encoded_env, count, _Encoded(gym.Env(), interface)), seed)


def _encoded(env: gym.Env[Any, Any], interface: Interface, limit: int | None) -> gym.Env[Any, Any]:
    encoded = _Encoded(env, interface)
    return gym.wrappers.TimeLimit(encoded, limit) if limit else encoded


def _make_encoded_env(make: Callable[[], Any], interface: Interface, limit: int | None) -> gym.Env[Any, Any]:
    return _encoded(make(), interface, limit)


class _Encoded(gym.Wrapper[Any, np.ndarray, Any, Any]):
    """An environment that takes a policy's samples and gives checked, encoded copies of its observations."""

    def __init__(self, env: gym.Env[Any, Any], interface: Interface) -> None:
        super().__init__(env)
        self._interface = interface
        self._last: Observation = {}
        self.observation_space = spaces.Dict(
            {name: spaces.Box(0, 1, part.shape, np.dtype(part.dtype).type) for name, part in interface.parts.items()}
        )
        actions = interface.actions
        self.action_space = spaces.Box(0, 1, actions.sample_shape, np.dtype(actions.sample_dtype).type)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        observation, info = checked_reset(self.env, seed)
        self._last = self._interface.encode(observation, None, self._mask(observation, info))
        return self._last, {}

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = checked_step(
            self.env, self._interface.actions.decode(action)
        )
        ended, mask = terminated or truncated, self._mask(observation, info)
        self._last = self._interface.encode(observation, self._last, self._interface.last_mask(mask) if ended else mask)
        # In a list, so that the vector environment passes it on as it is.
        return self._last, reward, terminated, truncated, {"numbers": [numbers_in(info)]} if ended and info else {}

    def _mask(self, observation: Any, info: Mapping[str, Any]) -> Any:
        return None if self._interface.open_mask is None else offered_mask(self.env, observation, info)


class GymnasiumBatchedEnv:
    def __init__(self, envs: SyncVectorEnv | EnvWorkerPool, seed: int) -> None:
        self._envs: Any = envs
        self._seed = int(seed)

    def wait_until_ready(self) -> None:
        """They are reset by `observe`."""

    def observe(self) -> Observation:
        return self._envs.reset(seed=self._seed)[0]

    def step(self, samples: np.ndarray) -> Step:
        observation, rewards, terminated, truncated, info = self._envs.step(samples)
        step = Step(observation, rewards, terminated, truncated)
        if truncated.any():
            step.final_observation = {name: np.zeros_like(array) for name, array in observation.items()}
            for index in np.flatnonzero(truncated):
                for name, array in step.final_observation.items():
                    array[index] = info["final_obs"][index][name]
        summaries = info.get("final_info", {}).get("numbers", ())
        step.final_info = {index: summary[0] for index, summary in enumerate(summaries) if summary}
        return step

    def close(self) -> None:
        if isinstance(self._envs, EnvWorkerPool):  # environments in this process are closed by their creator
            self._envs.close()
