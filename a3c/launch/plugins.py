"""Algorithms and encoders in the user's own files. A file is run only when the user names it, never by a checkpoint."""

import dataclasses
import os
import shlex
from typing import Any

from a3c.algorithms import ALGORITHMS, Entry
from a3c.algorithms.protocol import Algorithm
from a3c.launch.full_config import SETTINGS, make_config, settings_of
from a3c.launch.snapshot import Snapshot
from a3c.settings.checking import SHARED, Settings, check_settings, nearest
from a3c.settings.errors import ConfigError
from a3c.settings.files import read_settings
from game.sources.files import from_file, is_file


def find_algorithm(name: str) -> Entry:
    """Runs the file that `name` names, so `name` must come from the user."""
    if not is_file(name):
        if name not in ALGORITHMS:
            known = f"{', '.join(ALGORITHMS)} or my_file.py:Name"
            raise ConfigError(f"algorithm must be one of {known}, got {name!r}{nearest(name, ALGORITHMS)}")
        return ALGORITHMS[name]
    kind = from_file(name)
    if not (isinstance(kind, type) and issubclass(kind, Algorithm)):
        raise ConfigError(f"{name} must be a subclass of a3c.algorithms.protocol.Algorithm")
    # It runs as the nearest registered algorithm that it derives from does, and has its presets.
    like = next((key for base in kind.__mro__ for key, entry in ALGORITHMS.items() if entry.load() is base), "a3c")
    return Entry(kind, ALGORITHMS[like].sends, like)


def known_settings(*algorithms: str) -> Settings:
    """Every setting that may be given beside these algorithms."""
    return SETTINGS | settings_of(map(find_algorithm, algorithms))


def named_algorithms(given: Any, file: str | os.PathLike[str] | None) -> list[str]:
    """What a keyword or a flag names, or else a config file. Its settings must be known before the rest are read."""
    only = {"algorithm": SHARED["algorithm"]}
    if given is not None:
        return [only["algorithm"].check(given)]
    return [] if file is None else read_settings(file, only, lists=True, lenient=True).get("algorithm", [])


def named_again(snapshot: Snapshot, algorithm: str | None, encoder: Any) -> Snapshot:
    """The snapshot with the settings of the user's `algorithm`. Refuses it unless all of its own code is named."""
    config, stored = snapshot.config, snapshot.config.algorithm
    missing = {"algorithm": stored} if algorithm is None and stored not in ALGORITHMS else {}
    missing |= {"encoder": config.encoder} if encoder is None and is_file(config.encoder) else {}
    if missing:
        raise ConfigError(f"{snapshot.path or 'this run'} {needs_naming(missing)}")
    if encoder is not None and config.encoder != "custom" and not is_file(config.encoder):
        raise ConfigError(f"encoder was given, but {snapshot.path} was trained with a built-in one")
    if isinstance(encoder, str) and is_file(config.encoder) and _last(encoder) != _last(config.encoder):
        raise ConfigError(f"{snapshot.path or 'this run'} was trained with the encoder {config.encoder}, not {encoder}")
    if algorithm is None:
        return snapshot
    registered_elsewhere = stored not in ALGORITHMS and not is_file(stored) and is_file(algorithm)
    if not registered_elsewhere and _last(algorithm) != _last(stored):
        raise ConfigError(f"{snapshot.path or 'this run'} was trained with the algorithm {stored}, not {algorithm}")
    return with_algorithm(snapshot, algorithm, find_algorithm(algorithm))


def with_algorithm(snapshot: Snapshot, name: str, entry: Entry) -> Snapshot:
    """Reads the stored settings that only this algorithm knows."""
    known = SETTINGS | settings_of([entry])
    stored = vars(snapshot.config) | snapshot.unread_settings | {"algorithm": name}
    config = make_config(entry, check_settings({key: stored[key] for key in stored if key in known}, known))
    return dataclasses.replace(snapshot, config=config, unread_settings={})


def needs_naming(stored: dict[str, str]) -> str:
    """The end of a message about a run, from the settings that name its code."""
    flags = (f"--{name} {shlex.quote(code) if is_file(code) else 'my_file.py:Name'}" for name, code in stored.items())
    return (
        f"was trained with {' and '.join(f'the {name} {code}' for name, code in stored.items())}, and a checkpoint "
        f"never runs code by itself; pass {' '.join(flags)} (in Python, {', '.join(f'{name}=...' for name in stored)})"
    )


def _last(name: str) -> str:
    return name.rpartition(":")[2]
