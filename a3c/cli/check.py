"""Play an environment at random for a few seconds, and say how to train on it, or what must be mended first."""

import argparse
import shlex
import sys

from a3c.cli.console.parser import Parser
from a3c.cli.console.setting_flags import given_settings
from a3c.diagnostics.check import check_env
from a3c.settings.checking import SHARED, Setting
from a3c.settings.config import About
from game.errors import UnusableGameError
from trainer.system.output import print_message

_LISTS = "env_kwargs", "wrappers", "observation_keys"
_SECONDS = Setting("seconds", float, False, About("", "", above=0, high=3600))


def add_arguments(parser: Parser) -> None:
    parser.add_argument("env", metavar="ENV", help=SHARED["env"].about.help)
    for name in _LISTS:
        placeholder = "KEY=VALUE" if SHARED[name].kind is dict else "NAME"
        more = {"dest": f"--{name}", "default": argparse.SUPPRESS, "help": SHARED[name].about.help}
        parser.add_argument(_flag(name), nargs="+", action="extend", metavar=placeholder, **more)  # type: ignore[arg-type]
    parser.add_argument("--action-mask", action="store_true", help="require a mask, and check it")
    parser.add_argument("--seconds", default="3", metavar="X", help="how long to play; default 3")
    parser.set_defaults(known=SHARED)


def run(options: argparse.Namespace) -> None:
    given = given_settings(options) | {"env": SHARED["env"].parse(options.env), "action_mask": options.action_mask}
    findings = check_env(given, _SECONDS.parse(options.seconds))
    width = max((len(heading) for heading, _ in findings.facts), default=0)
    for line in [
        *(f"{heading:{width}}  {text}" for heading, text in findings.facts),
        *(f"note: {note}" for note in findings.notes),
    ]:
        print_message(line, sys.stdout)
    if findings.faults:
        raise UnusableGameError(f"{options.env} cannot be trained on: {'; '.join(findings.faults)}")
    words = ["--env", options.env, *["--action-mask"] * options.action_mask]
    for name in _LISTS:
        if typed := getattr(options, f"--{name}", None):
            words += [_flag(name), *typed]
    print_message(f"\nTrain it with: {' '.join(['a3c train', shlex.join(words), *findings.flags])}", sys.stdout)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
