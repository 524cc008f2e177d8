"""Presets: one YAML file for each algorithm, whose sections map settings to their defaults.

A section's `extends` names the section that it starts from, as `section` or `algorithm/section`.
"""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import Any

from a3c.algorithms import ALGORITHMS, Entry
from a3c.algorithms.protocol import own_settings
from a3c.settings.checking import SHARED, check_settings, nearest
from a3c.settings.errors import ConfigError
from a3c.settings.yaml_text import parse_value
from game.interface import Interface

PRESET_NAMES = "atari", "image", "vector", "large", "paper"
VARIANT_NAMES = "tabular", "continuous", "persistent_noise", "versus"  # applied over `vector`, in this order

_PATHS = {path.stem: path for path in Path(__file__).parent.glob("*.yaml")}


def select_variants(interface: Interface, overrides: dict[str, Any]) -> list[str]:
    applies = {
        "tabular": all(part.kind in ("flags", "mask") for part in interface.parts.values()),
        "continuous": not interface.actions.discrete,
        "persistent_noise": bool(overrides.get("hold_noise")),
        "versus": overrides.get("opponents") == "pool",
    }
    return [variant for variant in VARIANT_NAMES if applies[variant]]


def load_preset(
    algorithm: str, name: str, entry: Entry | None = None, variants: Collection[str] = ()
) -> dict[str, Any]:
    """`entry` is for an unregistered algorithm. One without a file has the presets of its `presets_from`."""
    entry = entry or ALGORITHMS[algorithm]
    if algorithm not in _PATHS:
        parent = entry.presets_from
        return _filter_inherited(load_preset(parent, name, None, variants), parent, entry) if parent else {}
    sections = _read_sections(algorithm)
    if name not in (names := [preset for preset in PRESET_NAMES if preset in sections]):
        raise ConfigError(f"preset must be one of {', '.join(names)}, got {name!r}{nearest(name, names)}")
    preset = _resolve_section(algorithm, name)
    for variant in VARIANT_NAMES:
        if name == "vector" and variant in variants and variant in sections:
            preset |= _resolve_section(algorithm, variant)
    return preset


@functools.cache
def _read_sections(algorithm: str) -> dict[str, dict[str, Any]]:
    return parse_value(_PATHS[algorithm].read_text(encoding="utf-8"))


def _resolve_section(algorithm: str, name: str) -> dict[str, Any]:
    entry, values, inherited = ALGORITHMS[algorithm], dict(_read_sections(algorithm)[name]), {}
    if base := values.pop("extends", None):
        parent, _, section = base.rpartition("/")
        inherited = _filter_inherited(_resolve_section(parent or algorithm, section), parent or algorithm, entry)
    return inherited | check_settings(values, SHARED | own_settings(entry.load()))


def _filter_inherited(preset: dict[str, Any], parent: str, entry: Entry) -> dict[str, Any]:
    """Drops the settings that `entry` lacks, and those whose default it declares again."""
    settings, parent_settings = (SHARED | own_settings(one.load()) for one in (entry, ALGORITHMS[parent]))
    return {name: value for name, value in preset.items() if settings.get(name) == parent_settings[name]}
