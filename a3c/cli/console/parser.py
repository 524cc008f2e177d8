"""An argument parser whose errors are one line, with the nearest match."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from a3c.settings.checking import Setting, nearest
from a3c.settings.config import About
from a3c.settings.errors import ConfigError


class _Formatter(argparse.HelpFormatter):
    def _fill_text(self, text: str, width: int, indent: str) -> str:
        """Wraps a description, and leaves its indented examples as they are."""
        fill = super()._fill_text
        return "\n\n".join(part if part[0] == " " else fill(part, width, indent) for part in text.split("\n\n"))


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today could become ambiguous with the next new flag.
        super().__init__(allow_abbrev=False, formatter_class=_Formatter, **options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # argparse takes -1e3 for a flag
        self.prepare: Callable[[list[str]], None] = lambda arguments: None  # adds flags that depend on the others

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"(rediss?|unix)://\S*", r"\1://...", message)  # a misplaced address may hold a password
        raise ConfigError(f"{message} (see `{self.prog} --help`)")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        spelled = [re.sub(r"^--[\w-]+", lambda flag: flag[0].replace("_", "-"), word) for word in args]
        self.prepare(spelled)
        flags = [flag for action in self._actions for flag in action.option_strings]
        options, extra = super().parse_known_args(spelled, namespace)
        if extra and extra[0].startswith("-"):
            flag = extra[0].partition("=")[0]
            self.error(f"unknown flag {flag}{nearest(flag, flags, prefix='--')}")
        if extra:
            hint = "; an environment goes after --env" if "--env" in flags and not extra[0].isdecimal() else ""
            self.error(f"unexpected argument {extra[0]!r}{hint}")
        return options, extra


def count_parser(name: str, low: int = 1, high: int = 10**12) -> Callable[[str], int]:
    setting = Setting(name, int, False, About("", "", low=low, high=high))

    def parse(text: str) -> int:
        try:
            return setting.parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return parse
