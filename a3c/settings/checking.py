"""Checks settings against their dataclasses, whether they come as Python values or as typed text."""

import difflib
import functools
import json
import math
import numbers
import os
import re
import reprlib
import typing
from annotationlib import Format
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from decimal import Decimal, InvalidOperation
from types import NoneType
from typing import Any

import numpy as np

from a3c.settings.config import About, Config
from a3c.settings.errors import ConfigError
from game.sources.files import is_file
from game.sources.wrappers import as_setting, read_wrappers

PRETRAINED = "pretrained"
MAX_NAME_BYTES = 200

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_OTHER_NAMES = {  # mostly those of Stable-Baselines3, its zoo, and CleanRL
    "env": "env_id gym_id",
    "algorithm": "algo",
    "steps": "n_timesteps total_timesteps timesteps total_steps",
    "name": "exp_name run_name tb_log_name",
    "wrappers": "env_wrapper wrapper_class",
    "frame_stack": "n_stack",
    "threads": "num_workers num_threads",
    "envs_per_thread": "n_envs num_envs",
    "encoder": "policy features_extractor_class",
    "hidden_size": "net_arch policy_kwargs",
    "normalize_observations": "normalize norm_obs",
    "normalize_rewards": "norm_reward",
    "normalize_advantages": "normalize_advantage norm_adv",
    "t_max": "n_steps num_steps",
    "gamma": "discount",
    "learning_rate": "lr",
    "clip_norm": "max_grad_norm",
    "rmsprop_epsilon": "rms_prop_eps",
    "entropy_beta": "ent_coef",
    "value_weight": "vf_coef",
    "clip_range": "clip_coef",
    "epochs": "n_epochs update_epochs",
    "minibatches": "num_minibatches",
    "kl_limit": "target_kl",
    "memory_size": "buffer_size",
    "memory_start": "learning_starts",
    "memory_updates": "gradient_steps",
    "target_every": "target_update_interval target_network_frequency",
    "epsilon_final": "exploration_final_eps end_e",
    "epsilon_steps": "exploration_fraction",
    "log_dir": "tensorboard_log",
    "eval_every": "eval_freq",
    "eval_episodes": "n_eval_episodes",
    "device": "cuda",
    "rates": "trials",
    "out": "output",
}
_OUR_NAMES = {other: ours for ours, others in _OTHER_NAMES.items() for other in others.split()}


@dataclass(frozen=True)
class Setting:
    name: str
    kind: type
    optional: bool
    about: About
    default: Any = None

    def field(self) -> tuple[str, Any, Any]:
        """As `make_dataclass` takes it."""
        start: Any = {"default_factory": self.default.copy} if self.kind in (dict, list) else {"default": self.default}
        return (
            self.name,
            self.kind | None if self.optional else self.kind,
            field(**start, metadata={"about": self.about}),
        )

    def parse(self, text: str) -> Any:
        """Reads a flag's value, or a scalar in a file. The setting's type decides, so a name stays text."""
        word = text.strip().lower()
        if self.kind is str:
            return self.check(text.strip())
        if self.kind is list:
            return self.check([word.strip() for word in text.split(",") if word.strip()])
        if self.optional and word in ("none", "null", "auto"):
            return None
        if self.kind is bool:
            return self.check(_BOOLEANS.get(word, text))
        if self.kind is int and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", word):
            raise ConfigError(f"{self.name} got {word}, which is ambiguous; write a whole number without a point")
        try:
            number = Decimal(word)
        except InvalidOperation:
            return self.check(text)
        whole = number.is_finite() and number.adjusted() < 30 and number == number.to_integral_value()
        whole &= not (self.kind is float and number.is_zero() and number.is_signed())  # an int has no -0
        return self.check(int(number) if whole else math.nan if number.is_nan() else float(number))

    def parse_several(self, text: str) -> list[Any]:
        """Reads one value, or several with commas between them, in brackets or not. A path is never split."""
        if self.kind is str and not self.about.choices and self.name not in ("env", "algorithm", "preset", "device"):
            return [self.parse(text)]
        if self.name == "env" and ".py:" in text:
            return [self.parse(text)]
        thousands = (self.about.high or 0) >= 10**6 and re.fullmatch(r"\d{1,3}(,\d{3})+", text.strip())
        if self.kind is not str and (thousands or re.search(r"\d,0\d", text)):
            raise ConfigError(f"{self.name} got {text!r}; write a number without commas, or a list with spaces")
        return [self.parse(word) for word in text.strip().strip("[]").split(",") if word.strip()]

    def check(self, value: Any) -> Any:
        """Returns the value as the setting's own type."""
        if value is None and self.optional:
            return None
        if self.kind is bool:
            self._require(isinstance(value, bool | np.bool_), "be true or false", value)
            return bool(value)
        if self.kind is str:
            return self._check_text(os.fspath(value) if isinstance(value, os.PathLike) else value)
        if self.kind is dict:
            return self._check_mapping(value)
        if self.kind is list:
            return self._check_list(value)
        return self._check_number(value)

    def _require(self, holds: bool, rule: str, value: Any, hint: str = "") -> None:
        if not holds:
            raise ConfigError(f"{self.name} must {rule}, got {_brief.repr(value)}{hint}")

    def _check_number(self, value: Any) -> float:
        rule = "be a whole number" if self.kind is int else "be a number"
        self._require(isinstance(value, numbers.Real) and not isinstance(value, bool), rule, value)
        self._require(abs(value) < 1e300, "be finite", value)
        self._require(self.kind is float or value == int(value), rule, value)
        about = self.about
        self._require(about.low is None or value >= about.low, f"be at least {about.low}", value)
        self._require(about.above is None or value > about.above, f"be above {about.above}", value)
        self._require(about.high is None or value <= about.high, f"be at most {about.high}", value)
        self._require(about.below is None or value < about.below, f"be below {about.below}", value)
        return self.kind(value)

    def _check_text(self, value: Any) -> str:
        is_line = isinstance(value, str) and re.fullmatch(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]+", value)
        self._require(bool(is_line), "be a line of text", value)
        if self.about.or_file and is_file(value):
            return value
        if self.about.or_file and not self.about.choices:
            return value.lower()
        if choices := self.about.choices:
            hint = nearest(value, choices)
            self._require(value.lower() in choices, f"be one of {', '.join(choices)}", value, hint)
            return value.lower()
        if self.name == "device":
            value = value.lower()
            known = re.fullmatch(r"auto|[cg]pu(:\d{1,3})?", value)
            self._require(bool(known), "be auto, cpu, gpu or gpu:N", value)
        if self.name == "name":
            plain = not re.search(r'[/\\:*?"<>|]|^[. ]|[. ]$', value)
            rule = 'be a plain folder name, without /\\:*?"<>| and with no dot or space at either end'
            self._require(plain, rule, value)
            self._require(len(value.encode()) <= MAX_NAME_BYTES, f"be at most {MAX_NAME_BYTES} bytes", value)
            self._require(value.lower() != PRETRAINED, "differ from that of the shipped agent", value)
        return value

    def _check_mapping(self, value: Any) -> dict[str, Any]:
        named = isinstance(value, Mapping) and all(isinstance(key, str) for key in value)
        self._require(named, "map names to values", value)
        return self._storable(dict(value))

    def _check_list(self, value: Any) -> list[Any]:
        if self.name == "wrappers":
            return self._storable(as_setting(read_wrappers(value)))
        value = [value] if isinstance(value, str) else [] if value is None else value
        self._require(isinstance(value, list | tuple), "be a list", value)
        return self._storable([str(key) for key in value] if self.name == "observation_keys" else list(value))

    def _storable(self, value: Any) -> Any:
        try:
            json.dumps(value, allow_nan=False)
            if not _is_plain(value):
                raise TypeError(f"{_brief.repr(value)} would come back as another type")
        except (TypeError, ValueError, RecursionError) as error:
            raise ConfigError(
                f"{self.name} is saved with the run, so it may hold only text, finite numbers, lists and "
                f"mappings ({error}); for anything else, pass a function that makes the environment"
            ) from error
        return value


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return all(map(_is_plain, value.items()))
    return (
        all(map(_is_plain, value)) if type(value) in (list, tuple) else type(value) in (str, int, float, bool, NoneType)
    )


Settings = dict[str, Setting]


@functools.cache
def describe(group: type) -> Settings:
    """A dataclass's fields as settings. A plain field, as in `scale: float = 1.0`, has no help and no limits."""
    if not is_dataclass(group):
        raise ConfigError(f"{group.__qualname__} must be a dataclass, to serve as Settings")
    types, described = typing.get_type_hints(group, format=Format.FORWARDREF), {}
    for one in fields(group):
        annotation = types[one.name]
        origin = typing.get_origin(annotation)
        members = (origin,) if origin in (dict, list) else typing.get_args(annotation) or (annotation,)
        # Not `is MISSING`: a class that Ray has carried to a worker holds a copy of that.
        default = one.default_factory() if callable(one.default_factory) else one.default
        if (
            members[0] not in (bool, int, float, str, dict, list)
            or members[1:] not in ((), (type(None),))
            or default is MISSING
        ):
            raise ConfigError(
                f"the setting {one.name} needs a default, and the type bool, int, float, str, list or dict"
            )
        about = one.metadata.get("about", About("algorithm", ""))
        described[one.name] = Setting(one.name, members[0], len(members) > 1, about, default)
    return described


SHARED = describe(Config)


def nearest(word: str, known: Iterable[str], prefix: str = "") -> str:
    """The end of an error message: the closest known word, if any is close. All begin with `prefix`."""
    bare = {name.removeprefix(prefix).replace("-", "_").lower(): name for name in known}
    word = word.removeprefix(prefix).replace("-", "_").lower()[:100]
    matches = difflib.get_close_matches(_OUR_NAMES.get(word, word), bare, n=1, cutoff=0.5)
    return f"; did you mean {bare[matches[0]]}?" if matches else ""


def find_setting(name: str, known: Settings) -> Setting:
    if name not in known:
        hint = nearest(name, known) or "; `a3c train --algorithm NAME --help` lists them"
        raise ConfigError(f"unknown setting {_brief.repr(name)}{hint}")
    return known[name]


def check_settings(settings: Mapping[str, Any], known: Settings) -> dict[str, Any]:
    return {name: find_setting(name, known).check(value) for name, value in settings.items()}


def overlay(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    """`upper` wins, also where it asks for a log-uniform learning rate and `lower` gives a plain one."""
    return lower | ({"learning_rate": None} if draws_rate(upper) else {}) | upper


def draws_rate(names: Iterable[str]) -> bool:
    return any(name.startswith("learning_rate_") for name in names)
