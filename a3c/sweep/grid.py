"""The trials of a sweep. They follow from its settings alone, so the same command finds the same runs."""

import hashlib
import itertools
import json
import math
import random
from dataclasses import dataclass
from typing import Any

from a3c.launch.full_config import uses
from a3c.launch.naming import default_name
from a3c.launch.plugins import find_algorithm
from a3c.launch.validation import check_rate_range
from a3c.settings.checking import SHARED
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from trainer.schedules import log_uniform

MAX_TRIALS = 1000
DEFAULT_RATES, DEFAULT_SEEDS = 6, 2
_GOLDEN = (math.sqrt(5) - 1) / 2
_ONE_VALUE = ("name", "checkpoint_dir", "log_dir")
_RANGE = ("learning_rate_low", "learning_rate_high")


@dataclass(frozen=True)
class Trial:
    """One run."""

    name: str
    key: str  # shared by the seeds of one setting
    settings: dict[str, Any]  # without the name and the seed
    seed: int


@dataclass(frozen=True)
class Sweep:
    name: str
    trials: list[Trial]
    varied: list[str]  # the settings that differ between trials


def plan_sweep(lists: dict[str, list[Any]], rates: int | None, seeds: int | None) -> Sweep:
    """`lists` holds the values of each given setting. `rates` and `seeds` are counts."""
    lists = {name: list({json.dumps(value): value for value in values}.values()) for name, values in lists.items()}
    for name, values in lists.items():
        if not values or (name in _ONE_VALUE and len(values) > 1):
            raise ConfigError(f"{name} needs {'one value' if values else 'a value'}, got {values}")
    numbers = _seeds([seed for seed in lists.pop("seed", []) if seed is not None], seeds)
    _check_size(math.prod(map(len, lists.values())) * len(numbers))
    name = lists.pop("name", [None])[0] or _default_name(lists)
    combinations = [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]
    settings = [own for combination in combinations for own in _with_rates(combination, rates, name)]
    _check_size(len(settings) * len(numbers))
    trials = [
        Trial(f"{name}-{key}-seed{seed}", key, own, seed) for key, own in _keyed(settings).items() for seed in numbers
    ]
    SHARED["name"].check(max((trial.name for trial in trials), key=len))
    names = dict.fromkeys(name for own in settings for name in own)
    return Sweep(
        name, trials, [name for name in names if any(own.get(name) != settings[0].get(name) for own in settings)]
    )


def draw_rates(low: float, high: float, count: int, seed: int | str) -> list[float]:
    """Each is log-uniform. Steps of the golden ratio from one random start spread even a few over the whole range."""
    start = random.Random(seed).random()
    drawn = (float(f"{log_uniform(low, high, (start + index * _GOLDEN) % 1):.3g}") for index in range(count))
    return [min(max(rate, low), high) for rate in drawn]


def _default_name(lists: dict[str, list[Any]]) -> str:
    single = {name: values[0] for name, values in lists.items() if len(values) == 1 and values[0] is not None}
    if any(len(lists.get(name, ())) > 1 for name in ("env", "algorithm")):
        return "sweep"
    return f"{default_name(single)}-sweep"


def _seeds(listed: list[int], count: int | None) -> list[int]:
    if len(listed) > 1:
        if count is not None:
            raise ConfigError("give either a list to --seed or a count to --seeds")
        return listed
    first = listed[0] if listed else 1
    count = count or (1 if listed else DEFAULT_SEEDS)
    return [SHARED["seed"].check(first + index) for index in range(count)]


def _with_rates(settings: dict[str, Any], count: int | None, sweep: str) -> list[dict[str, Any]]:
    """A given rate stands, unless a count of rates to draw is given too."""
    if not uses(find_algorithm(settings.get("algorithm", Config.algorithm)), "learning_rate"):
        return [settings]
    if count is None and (settings.get("learning_rate") or "learning_rate_position" in settings):
        return [settings]
    low, high = (settings.get(name, getattr(Config, name)) for name in _RANGE)
    check_rate_range(low, high)
    rest = {name: value for name, value in settings.items() if not name.startswith("learning_rate")}
    return [rest | {"learning_rate": rate} for rate in draw_rates(low, high, count or DEFAULT_RATES, sweep)]


def _keyed(settings: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """By a hash of each, less the folders, which may move."""
    texts = (json.dumps({n: v for n, v in own.items() if n not in _ONE_VALUE}, sort_keys=True) for own in settings)
    return {hashlib.sha256(text.encode()).hexdigest()[:8]: own for text, own in zip(texts, settings, strict=True)}


def _check_size(count: int) -> None:
    if count > MAX_TRIALS:
        raise ConfigError(f"a sweep may have {MAX_TRIALS:,} trials, and this has at least {count:,}; shorten a list")
