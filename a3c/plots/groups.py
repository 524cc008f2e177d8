"""Tells which runs are seeds of one setting, and what to call them."""

import itertools
import json
import re
from collections.abc import Callable
from typing import NamedTuple

from a3c.plots.runs import Logged
from a3c.settings.checking import SHARED
from trainer.storage.curve import Curve

_ENDS = ("steps", "minutes", "target_score")
_NO_SETTING = {"name", "seed", *(name for name, setting in SHARED.items() if setting.about.group == "records")}
_MOST_IN_LABEL = 3


class Group(NamedTuple):
    panel: str
    label: str
    curves: list[Curve]


def grouped(runs: list[Logged], *, separate: bool = False) -> list[Group]:
    groups = [[run] for run in runs] if separate else _seeds_together(runs)
    return [Group(_env(group[0]), _label(group, groups), [run.curve for run in group]) for group in groups]


def _seeds_together(runs: list[Logged]) -> list[list[Logged]]:
    """Seeds may have stopped at different points. But a seed that comes twice has two budgets, or was set aside."""
    groups = _split(runs, lambda run: _settings(run, _NO_SETTING | set(_ENDS)))
    groups = _split_repeats(groups, lambda run: _settings(run, _NO_SETTING))
    return _split_repeats(groups, lambda run: run.name.partition(".old-")[2])


def _split_repeats(groups: list[list[Logged]], key: Callable[[Logged], str]) -> list[list[Logged]]:
    parts = []
    for group in groups:
        repeats = len({run.settings.get("seed") for run in group}) < len(group)
        parts += _split(group, key) if repeats else [group]
    return parts


def _split(runs: list[Logged], key: Callable[[Logged], str]) -> list[list[Logged]]:
    groups: dict[str, list[Logged]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return list(groups.values())


def _settings(run: Logged, ignored: set[str]) -> str:
    kept = {name: value for name, value in run.settings.items() if name not in ignored}
    return json.dumps(kept or id(run), sort_keys=True)


def _env(run: Logged) -> str:
    return run.settings.get("env", "")


def _label(group: list[Logged], groups: list[list[Logged]]) -> str:
    """What the runs' names share, and the settings that set them apart in their panel, if those are few."""
    first = group[0]
    words = zip(*(re.split(r"(?=[-_. ])", run.name) for run in group), strict=False)
    name = "".join(same[0] for same in itertools.takewhile(lambda own: len(set(own)) == 1, words)) or ", ".join(
        run.name for run in group
    )
    others = [other[0].settings for other in groups if _env(other[0]) == _env(first)]
    apart = [
        key
        for key, value in first.settings.items()
        if key not in _NO_SETTING
        and value is not None
        and all(run.settings[key] == value for run in group)
        and any(other.get(key) != value for other in others)
    ]
    if len(apart) > _MOST_IN_LABEL:
        apart = [key for key in apart if key in ("algorithm", "preset") and first.settings[key] not in name]
    details = [f"{key} {first.settings[key]}" for key in apart] + [f"{len(group)} seeds"] * (len(group) > 1)
    return f"{name} ({', '.join(details)})" if details else name
