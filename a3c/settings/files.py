"""Settings in YAML, read as people type them."""

import codecs
import os
from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from a3c.settings.checking import Setting, Settings, find_setting
from a3c.settings.errors import ConfigError
from a3c.settings.yaml_text import NULL, compose, construct
from game.errors import UnusableGameError

MAX_BYTES = 65_536
_ALWAYS_LOGGED = {"learning_rate_position", "rmsprop_initial", "stall_seconds", "mixed_precision"}  # in config.yaml
BEST_HEADING = "# The best of "  # of a sweep's best.yaml


def read_settings(
    path: str | os.PathLike[str], known: Settings, *, lists: bool = False, lenient: bool = False
) -> dict[str, Any]:
    """With `lists`, each setting is returned as a list of values. With `lenient`, unknown keys keep their text."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read the config file {path}: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than the {MAX_BYTES:,} bytes that a config file may have")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return parse_settings(content.decode("utf-16" if wide else "utf-8-sig"), known, lists=lists, lenient=lenient)
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text (see byte {error.start}); save it as UTF-8") from error
    except ConfigError as error:
        raise ConfigError(f"{path}, {error}") from error


def parse_settings(text: str, known: Settings, *, lists: bool = False, lenient: bool = False) -> dict[str, Any]:
    root = compose(text)
    if root is None or root.tag == NULL:
        return {}
    if not isinstance(root, MappingNode):
        raise ConfigError("line 1: expected lines such as `threads: 4`, with a space after the colon")
    logged = {str(key.value) for key, _ in root.value} >= _ALWAYS_LOGGED
    ours = logged or text.startswith(BEST_HEADING)
    settings: dict[str, Any] = {}
    for key, node in root.value:
        name = str(key.value).strip().lstrip("-").replace("-", "_")
        name = name if name in known else name.lower()
        if lenient and name not in known:
            settings[name] = node.value if isinstance(node, ScalarNode) else repr(construct(node))
            continue
        try:
            setting = find_setting(name, known)
            if setting.name in settings:
                raise ConfigError(f"{setting.name} is given twice")
            settings[setting.name] = _values(setting, node, ours) if lists else _value(setting, node, ours)
        except (ConfigError, UnusableGameError) as error:
            raise ConfigError(f"line {key.start_mark.line + 1}: {error}") from error
    for setting in known.values() if logged else ():  # it repeats its run, whatever a preset has since gained
        if setting.about.later:
            settings.setdefault(setting.name, [setting.default] if lists else setting.check(setting.default))
    return settings


def _values(setting: Setting, node: Node, ours: bool) -> list[Any]:
    if setting.kind is list:  # itself one value, unless it is a list of lists
        several = isinstance(node, SequenceNode) and node.value and all(isinstance(x, SequenceNode) for x in node.value)
        return [_value(setting, member, ours) for member in (node.value if several else [node])]
    if isinstance(node, SequenceNode):
        return [_value(setting, member, ours) for member in node.value]
    if isinstance(node, ScalarNode) and node.tag != NULL and setting.kind is not dict:
        return setting.parse_several(node.value)
    return [_value(setting, node, ours)]


def _value(setting: Setting, node: Node, ours: bool) -> Any:
    if node.tag == NULL:
        return setting.check({} if setting.kind is dict else None)
    if isinstance(node, ScalarNode) and setting.kind is not dict:
        return setting.parse(node.value)
    return setting.check(construct(node, written_by_us=ours))
