"""Refusals that algorithms share. Each names the algorithm and gives the reason."""

from typing import Any

from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from game.actions import DiscreteActions
from game.interface import Interface


def require(config: Config, setting: str, value: Any, reason: str) -> None:
    if getattr(config, setting) != value:
        raise ConfigError(f"{config.algorithm} needs {setting} to be {str(value).lower()}, as {reason}")


def require_threads(config: Config, route: str | None, reason: str) -> None:
    if route:
        raise ConfigError(f"{config.algorithm} cannot train {route}, as {reason}")


def require_discrete(config: Config, interface: Interface, *, one_choice: bool) -> None:
    actions = interface.actions
    if not isinstance(actions, DiscreteActions) or (one_choice and len(actions.sizes) > 1):
        kind = "discrete actions" + ", one choice a step" * one_choice
        raise ConfigError(f"{config.algorithm} needs {kind}, but the action space is {interface.action_space}; use a3c")
