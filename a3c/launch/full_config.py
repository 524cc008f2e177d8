"""The public `Config`: the shared settings, with those of the algorithms attached as further flat fields."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from a3c.algorithms import ALGORITHMS, Entry
from a3c.algorithms.protocol import own_settings
from a3c.settings import config as shared
from a3c.settings.checking import SHARED, Settings

_BUILT_IN = [entry for entry in ALGORITHMS.values() if str(entry.home).startswith("a3c.")]


def settings_of(entries: Iterable[Entry]) -> Settings:
    """Those that these algorithms add to the shared ones."""
    return {name: setting for entry in entries for name, setting in own_settings(entry.load()).items()}


def uses(entry: Entry, name: str) -> bool:
    return name not in entry.load().unused and (name in SHARED or name in own_settings(entry.load()))


def _attach(base: type, settings: Settings, **members: Any) -> type:
    fields = [setting.field() for setting in settings.values()]
    members |= {"__module__": __name__, "__doc__": "The resolved settings of a run."}
    return dataclasses.make_dataclass("Config", fields, bases=(base,), namespace=members, frozen=True, kw_only=True)


SETTINGS = SHARED | settings_of(_BUILT_IN)

if TYPE_CHECKING:

    class Config(shared.Config):
        def __init__(self, **settings: Any) -> None: ...

        def __getattr__(self, name: str) -> Any: ...

else:
    Config = _attach(shared.Config, settings_of(_BUILT_IN))


def make_config(entry: Entry, values: Mapping[str, Any]) -> Config:
    return _config_class(entry)(**values)  # type: ignore[arg-type]  # mypy takes a class for unhashable


def entry_of(config: shared.Config) -> Entry:
    """It never runs a file: a config has the user's algorithm only if it was made with that."""
    return getattr(config, "ENTRY", None) or ALGORITHMS[config.algorithm]


@functools.cache
def _config_class(entry: Entry) -> type[Config]:
    more = {name: setting for name, setting in settings_of([entry]).items() if SETTINGS.get(name) != setting}
    return Config if not more and entry in ALGORITHMS.values() else _attach(Config, more, ENTRY=entry)
