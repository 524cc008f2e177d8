"""What goes in as a setting comes back, from flags, from YAML and from a checkpoint."""

import dataclasses
import json
import re
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from parts import FIXTURES

from a3c import Config
from a3c.cli import train
from a3c.cli.console.parser import Parser
from a3c.launch.checkpoint_lookup import newest_snapshot
from a3c.launch.full_config import SETTINGS
from a3c.launch.snapshot import Snapshot
from a3c.settings.checking import overlay
from a3c.settings.errors import ConfigError
from a3c.settings.files import parse_settings
from a3c.settings.yaml_text import format_settings
from trainer.storage.checkpoint_file import read_checkpoint, write_checkpoint

seeded = settings(derandomize=True, deadline=None, max_examples=60)
lookalikes = st.text("0189+-._:eEox", max_size=5) | st.sampled_from(
    ["NO", "on", "y", "null", "~", "=", "<<", "2026-01-01", "089", "0o7", "-.5", ".5e3"]
)
texts = lookalikes | st.text(st.characters(categories=["L", "N", "P", "S", "Zs"], max_codepoint=0xFFFF), max_size=8)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(scalars, inner, max_size=3),
    max_leaves=6,
)


def any_value(setting):
    about = setting.about
    if setting.kind is bool or about.choices:
        return st.sampled_from(list(about.choices) or [False, True])
    low = next((x for x in (about.low, about.above) if x is not None), -(10**9))
    high = next((x for x in (about.high, about.below) if x is not None), 10**9)
    if setting.kind is int:
        return st.integers(low + (about.above is not None), high - (about.below is not None))
    return st.floats(low, high, exclude_min=about.above is not None, exclude_max=about.below is not None)


@st.composite
def some_settings(draw):
    plain = sorted(name for name, one in SETTINGS.items() if one.kind in (bool, int, float) or one.about.choices)
    return {name: draw(any_value(SETTINGS[name])) for name in draw(st.lists(st.sampled_from(plain), max_size=6))}


def from_flags(*words):
    train.add_arguments(parser := Parser(prog="a3c train"))
    return train.read_options(parser.parse_args(list(words)))


@seeded
@given(some_settings(), st.dictionaries(st.sampled_from("abc"), scalars, min_size=1))
def test_flags(chosen, options):
    flags = [f"--{name}={value}" for name, value in chosen.items()]
    pairs = [f"{key}={json.dumps(value)}" for key, value in options.items()]
    assert from_flags(*flags, "--env-kwargs", *pairs) == overlay({}, chosen) | {"env_kwargs": options}


@seeded
@given(chosen=some_settings(), options=st.dictionaries(texts, values, max_size=3))
@example(chosen={"target_entropy": -0.0}, options={})
def test_yaml_and_checkpoints(tmp_path_factory, chosen, options):
    config = Config(**chosen, env_kwargs=SETTINGS["env_kwargs"].check(options))
    assert repr(Config(**parse_settings(format_settings(dataclasses.asdict(config)), SETTINGS))) == repr(config)
    snapshot = dataclasses.replace(newest_snapshot(FIXTURES / "a3c"), config=config)
    write_checkpoint(path := tmp_path_factory.mktemp("run") / "one.safetensors", snapshot.to_checkpoint())
    assert repr(Snapshot.from_checkpoint(path, read_checkpoint(path)).config) == repr(config)


class ReleasedDumper(yaml.SafeDumper):
    """How version 1 of config.yaml was written."""


ReleasedDumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d[\d_]*(\.\d*)?[eE][-+]?\d+$"), list("-+0123456789")
)


@seeded
@given(st.lists(lookalikes | scalars, min_size=30, max_size=30))
def test_a_released_file_keeps_its_meaning_and_ours_suit_a_reader_of_yaml_1_1(members):
    config = dataclasses.asdict(Config(env_kwargs={"a": members}))
    written = yaml.dump(config, Dumper=ReleasedDumper, sort_keys=False, allow_unicode=True)
    assert repr(parse_settings(written, SETTINGS)) == repr(config)
    assert repr(yaml.safe_load(format_settings(config))) == repr(config)


def test_env_kwargs_are_read_as_yaml_1_2(caplog):
    expected = {"env_kwargs": {"land": "NO", "time": "12:30", "size": 10, "rate": 1e-3, "wet": False}}
    assert (
        parse_settings("env_kwargs: {land: NO, time: 12:30, size: 010, rate: 1e-3, wet: false}", SETTINGS) == expected
    )
    assert from_flags("--env-kwargs", "land=NO", "time=12:30", "size=010", "rate=1e-3", "wet=false") == expected
    assert "NO is read as text here; write true or false" in caplog.text


@pytest.mark.parametrize("text", ["100.000", "1.000", "1.500.000"])
def test_a_point_that_may_part_thousands_is_ambiguous(text):
    Path("c.yaml").write_text(f"steps: {text}")
    for words in ("--steps", text), ("--config", "c.yaml"):
        with pytest.raises(ConfigError, match=f"steps got {text}, which is ambiguous"):
            from_flags(*words)
    assert from_flags("--steps", "100.0", "--gamma", "1.000") == {"steps": 100, "gamma": 1}


@pytest.mark.parametrize("value", [{1, 2}, np.float64(1), OrderedDict(a=1), {(1, 2): 3}, float("nan")])
def test_what_would_not_come_back_is_refused(value):
    with pytest.raises(ConfigError, match="env_kwargs is saved with the run"):
        SETTINGS["env_kwargs"].check({"a": value})
