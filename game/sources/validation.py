"""Resets and steps an environment, and says how one that departs from Gymnasium's interface is mended."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from game.errors import BadStepError
from game.interface import mask_in

LARGEST_REWARD = float(np.finfo(np.float32).max)
OLD_GYM = (
    "for an environment of the old Gym, run `pip install shimmy gym`, and train on a function that ends with "
    "`return shimmy.GymV21CompatibilityV0(env=MyEnv())` (GymV26CompatibilityV0 if its step gives five results)"
)
_RESET = "reset must be `def reset(self, *, seed=None, options=None)`, and `return observation, {}`"
_STEP = "step must give five results: `return observation, reward, terminated, truncated, info`"


def checked_reset(env: Any, seed: int | None) -> tuple[Any, Mapping[str, Any]]:
    try:
        result = env.reset(seed=seed)  # many hand-written environments take a seed but no options
    except TypeError as error:
        if "reset() got an unexpected keyword argument" not in str(error):
            raise
        raise BadStepError(f"{_RESET}; {error}") from error
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping | None)):
        raise BadStepError(f"reset must return (observation, info), as Gymnasium defines it: {_RESET}")
    return result[0], result[1] or {}


def checked_step(env: Any, action: Any) -> tuple[Any, float, bool, bool, Mapping[str, Any]]:
    """Termination beats truncation."""
    observation, reward, terminated, truncated, info = five_results(env, action)
    terminated, truncated = _flag("terminated", terminated), _flag("truncated", truncated)
    return observation, checked_reward(reward), terminated, truncated and not terminated, info


def five_results(env: Any, action: Any) -> tuple[Any, Any, Any, Any, Mapping[str, Any]]:
    try:
        result = env.step(action)
    except ValueError as error:  # a wrapper, such as that for a time limit, unpacks them first
        if "values to unpack (expected 5" not in str(error):
            raise
        raise BadStepError(f"{_STEP}; {error}") from error
    if not isinstance(result, tuple | list) or len(result) != 5:
        raise BadStepError(f"{_STEP}; got {len(result) if isinstance(result, tuple | list) else repr(result)[:40]}")
    info = result[4]
    return result[0], result[1], result[2], result[3], info if isinstance(info, dict | Mapping) else {}


def checked_reward(reward: Any) -> float:
    try:
        value = float(reward) if isinstance(reward, float | numbers.Real) else float(np.asarray(reward).item())
    except (TypeError, ValueError) as error:
        raise BadStepError(f"the reward must be one number, got {reward!r}") from error
    if not abs(value) <= LARGEST_REWARD:
        raise BadStepError(f"the reward is {value}; NaN and infinity cannot be learned from")
    return value


def offered_mask(env: Any, observation: Any, info: Mapping[str, Any]) -> Any:
    """From the info, an `action_masks` method or the observation. None if the environment gives none."""
    if (mask := mask_in(info)) is not None:
        return mask
    return env.get_wrapper_attr("action_masks")() if env.has_wrapper_attr("action_masks") else mask_in(observation)


def numbers_in(info: Mapping[str, Any], prefix: str = "") -> dict[str, float]:
    found: dict[str, float] = {}
    for key, value in info.items():
        if isinstance(value, Mapping):
            found |= numbers_in(value, f"{prefix}{key}/")
        elif isinstance(value, numbers.Real | np.bool_) and math.isfinite(value):
            found[f"{prefix}{key}"] = float(value)
    return found


def _flag(name: str, value: Any) -> bool:
    """A tuple or a text would be true whatever it holds."""
    if value is True or value is False:
        return value
    if isinstance(value, tuple | list | str | dict | set) or callable(value) or np.size(value) != 1:
        raise BadStepError(
            f"{name} must be True or False, got {value!r:.40}" + "; is there a stray comma?" * isinstance(value, tuple)
        )
    return bool(value)
