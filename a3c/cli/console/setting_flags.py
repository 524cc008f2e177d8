"""A flag for each setting. The help lists the common ones, or all of an algorithm's if one is named."""

import argparse
import contextlib
import sys
from collections.abc import Collection
from functools import partial
from typing import Any

from a3c.algorithms import ALGORITHMS
from a3c.cli.console.parser import Parser
from a3c.launch.full_config import SETTINGS, uses
from a3c.launch.plugins import find_algorithm, known_settings, named_algorithms
from a3c.presets import VARIANT_NAMES, load_preset
from a3c.settings.checking import Setting
from a3c.settings.errors import ConfigError
from a3c.settings.yaml_text import parse_value
from game.sources.files import is_file
from trainer.system.output import quiet_start

_PLACEHOLDERS = {int: "N", float: "X", str: "TEXT", list: "NAME"}
_NAMED = {
    "env": "ID",
    "algorithm": "NAME",
    "name": "NAME",
    "init_from": "RUN",
    "checkpoint_dir": "DIR",
    "log_dir": "DIR",
}
_COMMON = (
    *("env", "algorithm", "steps", "minutes", "target_score", "lstm", "seed", "name"),
    *("env_kwargs", "frame_stack", "threads", "learning_rate", "gamma", "device"),
)
_EPILOG = """Defaults are in brackets; three of them are for Atari, other images and vectors, and a named one is for
such vectors. Flags beat the file, and the file beats the defaults.
To list every setting of an algorithm, name it: `{} --algorithm a3c --help`. The algorithms
are {}."""


def add_setting_flags(parser: Parser, *, lists: bool, hidden: Collection[str]) -> None:
    """With `lists`, each flag takes several values. They are added once the arguments have named the algorithm."""
    parser.epilog = _EPILOG.format(parser.prog, ", ".join(ALGORITHMS))
    parser.prepare = partial(_add_flags, parser, lists, hidden)


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    return {key.name: _parse(key, text) for key, text in _given(options)}


def given_lists(options: argparse.Namespace) -> dict[str, list[Any]]:
    return {key.name: _parse_list(key, words) for key, words in _given(options)}


def _given(options: argparse.Namespace) -> list[tuple[Setting, Any]]:
    return [(options.known[key[2:]], value) for key, value in vars(options).items() if key.startswith("--")]


def _add_flags(parser: Parser, lists: bool, hidden: Collection[str], arguments: list[str]) -> None:
    names = _algorithms_in(arguments, parser.prog, lists)
    with (
        quiet_start() if any(map(is_file, names)) else contextlib.nullcontext(),
        contextlib.redirect_stdout(sys.stderr),
    ):
        known = known_settings(*names)
    parser.set_defaults(known=known)
    listed = _listed(known, names) if {"-h", "--help"} & set(arguments) else {}
    groups: dict[str, Any] = {"": parser}
    for name in dict.fromkeys((*_COMMON, *known)):
        setting, flag, title = known[name], name.replace("_", "-"), ""
        unlisted: dict[str, Any] = {"dest": f"--{name}", "help": argparse.SUPPRESS, "default": argparse.SUPPRESS}
        options: dict[str, Any] = unlisted | ({"help": listed[name]} if name in listed and name not in hidden else {})
        if name in listed and name not in _COMMON:
            title = names[0] if setting.about.group == "algorithm" else setting.about.group
            groups[title] = groups.get(title) or parser.add_argument_group(title.replace("%", "%%"))
        if setting.kind is bool:
            options |= (
                {"nargs": "*", "metavar": "true|false"}
                if lists
                else {"nargs": "?", "const": "true", "metavar": "false"}
            )
            parser.add_argument(f"--no-{flag}", action="store_const", const=["false"] if lists else "false", **unlisted)
        else:
            options["metavar"] = _NAMED.get(name) or _PLACEHOLDERS.get(setting.kind, "KEY=VALUE")
            options |= {"nargs": "+", "action": "extend"} if lists or setting.kind in (dict, list) else {}
        try:
            groups[title].add_argument(f"--{flag}", **options)
        except argparse.ArgumentError as error:
            raise ConfigError(f"the setting {name} has the name of one of this command's flags; rename it") from error


def _algorithms_in(arguments: list[str], prog: str, lists: bool) -> list[str]:
    ahead = Parser(prog=prog, add_help=False)
    ahead.add_argument("--config")
    ahead.add_argument("--algorithm", nargs="+" if lists else 1, action="extend" if lists else "store", default=[])
    found, _ = argparse.ArgumentParser.parse_known_args(ahead, arguments)
    named = [name for word in found.algorithm for name in SETTINGS["algorithm"].parse_several(word)]
    return named or named_algorithms(None, found.config)


def _listed(known: dict[str, Setting], algorithms: list[str]) -> dict[str, str]:
    """The help of each setting that is to be listed."""
    entry = find_algorithm(algorithm := algorithms[0] if algorithms else "a3c")
    presets = [load_preset(algorithm, kind, entry) | {"algorithm": algorithm} for kind in ("atari", "image", "vector")]
    variants = {variant: load_preset(algorithm, "vector", entry, [variant]) for variant in VARIANT_NAMES}
    texts = {}
    for name in [name for name in known if uses(entry, name)] if algorithms else _COMMON:
        about, values = known[name].about, [preset.get(name, known[name].default) for preset in presets]
        words = [_format_default(value) for value in values]
        defaults = [] if values[0] in (None, {}, []) else words[:1]
        if len(set(words)) > 1:
            defaults = [" | ".join(words)]
        defaults += [
            f"{variant}: {_format_default(preset[name])}"
            for variant, preset in variants.items()
            if preset.get(name, values[-1]) != values[-1]
        ]
        default = f" [{'; '.join(defaults)}]" if defaults else ""
        choices = f" ({', '.join(about.choices)})" if about.choices else ""
        texts[name] = f"{about.help}{choices}{default}".replace("%", "%%")
    return texts


def _format_default(value: Any) -> str:
    if value is None or type(value) is bool:
        return str(value).lower()
    return f"{value:,}" if type(value) is int else str(value)


def _parse_list(setting: Setting, words: list[str]) -> list[Any]:
    if setting.kind is list:
        return [_parse(setting, words)]
    if setting.kind is not dict:
        return [value for word in words or ["true"] for value in setting.parse_several(word)]
    if len(words) == 1 and words[0].lstrip().startswith("["):
        return [setting.check(mapping) for mapping in parse_value(words[0])]
    keys = [key for word in words for key in _parse(setting, [word])]
    if len(set(keys)) < len(keys):
        raise ConfigError(f"{setting.name} has a key twice; write its list as '[{{size: 8}}, {{size: 10}}]'")
    return [_parse(setting, words)]


def _parse(setting: Setting, text: Any) -> Any:
    if setting.name == "wrappers":
        return parse_wrappers(text)
    if setting.kind is dict:
        return setting.check(_pairs(setting, text))
    return setting.parse(",".join(text) if setting.kind is list else text)


def parse_wrappers(words: list[str] | None) -> list[Any]:
    """Each name may be followed by its arguments."""
    setting, entries = SETTINGS["wrappers"], []  # type: ignore[var-annotated]
    for word in words or ():
        if entries and (word.startswith("{") or ("=" in word and word.partition("=")[0].isidentifier())):
            entries[-1][1].update(_pairs(setting, [word]))
        else:
            entries += [(name, {}) for name in word.split(",") if name]
    return setting.check(entries)


def _pairs(setting: Setting, words: list[str]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for word in words:
        key, equals, value = word.partition("=")
        try:
            pairs = {key: parse_value(value)} if equals and key.isidentifier() else parse_value(word)
        except ConfigError as error:
            raise ConfigError(f"{setting.name}: {error}") from error
        if not isinstance(pairs, dict):
            raise ConfigError(f"{setting.name} takes KEY=VALUE pairs or a JSON object, got {word!r}")
        mapping |= pairs
    return mapping
