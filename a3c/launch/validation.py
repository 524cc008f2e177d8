"""Refuses what cannot be combined: settings, algorithms, actions and ways of running."""

import logging
from typing import Any

from a3c.algorithms import ALGORITHMS
from a3c.algorithms.batch_update import BatchUpdate
from a3c.algorithms.protocol import Algorithm
from a3c.algorithms.requirements import require_threads
from a3c.launch.full_config import SETTINGS, entry_of, settings_of, uses
from a3c.launch.sizing import default_threads
from a3c.presets import load_preset
from a3c.settings.checking import SHARED
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from game.interface import Interface
from trainer.transport.ray_cluster import check_cluster

log = logging.getLogger("a3c")


def check_settings_fit(config: Config, given: dict[str, Any]) -> None:
    for name in sorted(given.keys() - SHARED - settings_of([entry_of(config)]).keys()):
        if given[name] != SETTINGS[name].default:
            users = ", ".join(other for other, entry in ALGORITHMS.items() if uses(entry, name))
            raise ConfigError(f"{name} does nothing for {config.algorithm}; it is for {users}")
    if config.bonus == "none" and config.bonus_beta != Config.bonus_beta:
        raise ConfigError("bonus_beta does nothing without a bonus; add bonus cts")
    check_rate_range(config.learning_rate_low, config.learning_rate_high)


def check_rate_range(low: float, high: float) -> None:
    if low > high:
        raise ConfigError(f"learning_rate_low must be at most learning_rate_high ({high}), got {low}")


def warn_of_ignored(config: Config, given: dict[str, Any], *, pulled: bool) -> None:
    """Not of a default, as a run's config.yaml gives every setting."""
    entry = entry_of(config)
    for name in filter(given.get, entry.load().unused):
        if given[name] != load_preset(config.algorithm, config.preset or "", entry).get(name, SHARED[name].default):
            log.warning("%s does nothing for %s", name, config.algorithm)
    if pulled and given.get("threads") not in (None, default_threads(atari=False)):
        log.warning("threads does nothing in pull mode, where the games call us")


def checked_algorithm(config: Config, interface: Interface, route: str | None) -> Algorithm:
    """The algorithm, if it and its updates can work. `route` names how the actors run, unless as local threads."""
    entry = entry_of(config)
    entry.load().check(config, interface, route)
    algorithm = entry.load()(config, interface.actions)
    algorithm.policy.check(interface, route)
    if isinstance(updates := algorithm.updates(), BatchUpdate):
        updates.check(config, route)
        return algorithm
    for update in updates:
        update.data.check(route)
    if config.ray and entry.sends == "gradients":
        if algorithm.network().target_every:
            require_threads(config, route, "its threads share one target network")
        if config.bonus != "none":
            raise ConfigError(
                "Ray's workers cannot share the density model of a bonus; use algorithm impala, or no ray"
            )
    return algorithm


def check_route_settings(config: Config, given: dict[str, Any], *, has_learner: bool, redis: bool) -> None:
    if config.ray and redis:
        raise ConfigError("a run's actors are either behind Redis or in Ray; leave out redis or ray")
    if config.ray:
        check_cluster(config.ray)
    elif config.workers:
        raise ConfigError(
            "workers are Ray's, so set ray too, to local or a cluster's address; or did you mean threads?"
        )
    for name in given.keys() & SHARED:
        if not has_learner and SHARED[name].about.group == "learner" and given[name] != SHARED[name].default:
            raise ConfigError(f"{name} is for a run with a learner: algorithm impala, Redis or pull mode")
