"""Lays the given settings over a preset, and fills in what neither has chosen."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from a3c.algorithms import Entry
from a3c.launch.full_config import make_config
from a3c.launch.games import is_pulled
from a3c.launch.naming import unique_name
from a3c.launch.sizing import default_threads
from a3c.launch.validation import check_settings_fit
from a3c.presets import load_preset
from a3c.settings.checking import overlay
from a3c.settings.config import NOT_PULLED, Config
from a3c.settings.errors import ConfigError
from trainer.system.cores import usable_cores


def resolve(given: dict[str, Any], kind: str, entry: Entry, variants: Sequence[str] = ()) -> Config:
    """`kind` is that of the environment: atari, image or vector."""
    preset = kind if given.get("preset") in (None, "default") else given["preset"]
    defaults = load_preset(given.get("algorithm", Config.algorithm), preset, entry, variants)
    if is_pulled(given["env"]):
        defaults = {name: value for name, value in defaults.items() if name not in NOT_PULLED}
    if kind != "atari":
        defaults |= {"clip_rewards": False, "life_ends_return": False}
        for name in ("clip_rewards", "life_ends_return"):
            if given.get(name):
                raise ConfigError(f"{name} is for Atari only, and {given['env']} is not an Atari id")
    if kind == "vector":
        defaults.pop("encoder", None)
    config = make_config(entry, overlay(defaults, given))
    check_settings_fit(config, given)
    return replace(
        config,
        preset=preset,
        steps=given.get("steps") or (None if config.minutes else defaults["steps"]),
        threads=config.threads or default_threads(kind == "atari", 1 if config.ray else None),  # a worker has a core
        workers=config.workers or (min(usable_cores(), 16) if config.ray else None),
        seed=secrets.randbelow(2**31) if config.seed is None else config.seed,
        name=config.name or unique_name(given),
    )
