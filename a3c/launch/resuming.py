"""Decides whether settings may continue an earlier run, and says what they change."""

import dataclasses
import json
from collections.abc import Iterable
from typing import Any

from a3c.algorithms import Entry
from a3c.launch.full_config import entry_of, settings_of
from a3c.launch.games import space_difference, wrapper_difference
from a3c.launch.naming import source_name
from a3c.launch.plugins import needs_naming, with_algorithm
from a3c.launch.snapshot import Origin, Snapshot
from a3c.settings.checking import SHARED, draws_rate
from a3c.settings.config import Config
from game.interface import Interface
from game.sources.files import is_file
from game.sources.lookup import identity
from game.sources.wrappers import read_wrappers
from trainer.errors import RunInputError

NETWORK = tuple(name for name, setting in SHARED.items() if setting.about.group == "network")
# The weights would not fit, or would mean something else, if one of these changed.
_FIXED = (
    *("env_kwargs", "observation_keys", "frame_size", "frame_stack", "action_mask"),
    *("clip_rewards", "normalize_rewards", *NETWORK),
)
_OF_THE_MACHINE = ("run", "threads", "records", "hardware")  # groups of settings
_WHERE = ("env", "wrappers", "name", "init_from", "checkpoint_dir", "log_dir")


def fixed_settings(entry: Entry) -> list[str]:
    """Those of an algorithm's own that its weights depend on."""
    return [name for name, setting in settings_of([entry]).items() if setting.about.fixed]


def with_same_code(earlier: Snapshot, config: Config) -> Snapshot:
    """The earlier run with all its settings, if `config` names its algorithm, wrappers and any encoder's file."""
    stored = {name: getattr(earlier.config, name) for name in ("algorithm", "encoder")}
    other = {name: code for name, code in stored.items() if identity(code) != identity(getattr(config, name))}
    if any(map(is_file, other.values())):
        raise refusal(earlier, f"it {needs_naming({name: code for name, code in other.items() if is_file(code)})}")
    if difference := wrapper_difference(earlier.config, read_wrappers(config.wrappers)):
        raise refusal(earlier, f"it {difference}")
    if "algorithm" in other:
        raise refusal(earlier, f"algorithm was {stored['algorithm']}, now {config.algorithm}")
    return with_algorithm(earlier, config.algorithm, entry_of(config))


def reconcile(config: Config, given: dict[str, Any], origin: Origin, earlier: Snapshot) -> Config:
    """What nobody chose stays as it was: the seed, and all that the preset gave, even if that has since changed."""
    before, fixed = earlier.config, (*_FIXED, *fixed_settings(entry_of(config)))
    if config.init_from and not (before.init_from and source_name(before.init_from) == source_name(config.init_from)):
        raise refusal(earlier, f"it began from {before.init_from or 'new weights'}, not from {config.init_from}")
    kept = [name for name in ("seed", "init_from") if given.get(name) is None]
    if config.preset == before.preset:
        kept += _left_to_the_preset(config, {*given, *earlier.given})
    config = dataclasses.replace(config, **{name: getattr(before, name) for name in kept})
    # The same file from another working directory is fine, and so is the same path in a project that has moved.
    other_file = config.env != before.env and origin.file != earlier.origin.file
    if other_file or identity(config.env) != identity(before.env):
        raise refusal(earlier, f"env was {before.env}, now {config.env}")
    if changed := differences(before, config, fixed):
        raise refusal(earlier, "; ".join(changed))
    if origin.description != earlier.origin.description and origin.description and earlier.origin.description:
        raise refusal(earlier, f"env made {earlier.origin.description}, now {origin.description}")
    return config


def _left_to_the_preset(config: Config, chosen: set[str]) -> list[str]:
    """The settings of learning that the user has never chosen. Those of the machine follow the machine."""
    known = SHARED | settings_of([entry_of(config)])
    names = {name for name, setting in known.items() if setting.about.group not in _OF_THE_MACHINE}
    names |= {"envs_per_thread"} | (set() if "minutes" in chosen else {"steps"})
    names -= {"learning_rate"} if draws_rate(chosen) else set()
    names -= {"queue_size"} if chosen & {"batch_size", "envs_per_thread"} else set()
    return sorted(names - chosen)


def check_spaces(interface: Interface, earlier: Snapshot) -> None:
    if difference := space_difference(earlier, interface):
        raise refusal(earlier, difference)


def changes(before: Config, now: Config) -> list[str]:
    return differences(before, now, [name for name in vars(now) if name not in _WHERE])


def refusal(earlier: Snapshot, difference: str) -> RunInputError:
    return RunInputError(
        f"cannot resume {earlier.config.name!r}: {difference}. "
        "Pick another name, or start afresh (--fresh), which keeps the earlier run under a new name"
    )


def differences(before: Config, now: Config, names: Iterable[str]) -> list[str]:
    def text(config: Config, name: str) -> str:
        if name in ("algorithm", "encoder"):
            return identity(getattr(config, name))
        # Through JSON, as in a checkpoint, where a tuple becomes a list and a key becomes text.
        return json.dumps(json.loads(json.dumps(getattr(config, name))), sort_keys=True).strip('"')

    return [f"{n} was {text(before, n)}, now {text(now, n)}" for n in names if text(before, n) != text(now, n)]
