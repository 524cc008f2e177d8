import dataclasses
from pathlib import Path

import pytest

from a3c import Config
from a3c.launch.full_config import SETTINGS
from a3c.settings.errors import ConfigError
from a3c.settings.files import read_settings
from a3c.settings.yaml_text import format_settings

CLEAN = {"learning_rate": 7e-4, "steps": 1_000_000, "lstm": True}
TEXT = "learning_rate: 7e-4\nsteps: 1e6\nlstm: true\n"


def read(content):
    Path("c.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_settings("c.yaml", SETTINGS)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        "learning-rate: 0.0007\nsteps: 1_000_000\nlstm: yes",
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.encode("utf-16"),
        "---\n# mine\nlearning_rate:\t7E-4  # small\n\nsteps: '1000000'\nlstm: On\n",
        TEXT.replace(": ", ":\xa0"),
        '{"learning_rate": 7e-4, "steps": 1000000.0, "lstm": true}',
    ],
)
def test_a_file_as_people_type_it_reads_like_a_clean_one(content):
    settings = read(content)
    assert settings == CLEAN
    assert type(settings["steps"]) is int


@pytest.mark.parametrize("content", ["", "\n\n", "# nothing\n", "\ufeff", "---\n"])
def test_an_empty_file_sets_nothing(content):
    assert read(content) == {}


@pytest.mark.parametrize("name", ["007", "no", "1e3", "2026-01-01", "Zoë 👨\u200d🔬"])
def test_a_name_stays_text(name):
    assert read(f"name: {name}") == {"name": name}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("steps: 5\nthredas: 2", "line 2: unknown setting 'thredas'; did you mean threads"),
        ("lr: 0.1", "did you mean learning_rate"),
        ("t_max: 5\nt-max: 6", "line 2: t_max is given twice"),
        ("env_kwargs: {a: 1, a: 2}", "a is given twice"),
        ("threads: 0", "threads must be at least 1, got 0"),
        ("threads: 2.5", "threads must be a whole number, got 2.5"),
        ("threads: true", "threads must be a whole number"),
        ("gamma: nan", "gamma must be finite"),
        ("steps: 1e999999999", "steps must be finite"),
        ("gamma:", "gamma must be a number"),
        ("optimizer: adma", "optimizer must be one of .*did you mean adam"),
        ("device: tpu", "device must be auto"),
        ("threads:4", "a space after the colon"),
        ("a: [", "not valid YAML"),
        ("env_kwargs: !!python/object/apply:os.getcwd []", "not a plain value"),
        ("env_kwargs: &a {self: *a}", "more than 20,000 parts"),
        ("env_kwargs: " + "[" * 5000, "not valid YAML"),
        ("#" * 70_000, "larger than"),
        (b"name: caf\xe9", "not UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_wrong_file_is_refused_with_the_cause(content, message):
    with pytest.raises(ConfigError, match=message):
        read(content)


def test_a_written_config_reads_back_whole():
    config = Config(name="1e3", env="ALE/Pong-v5", env_kwargs={"a": 1e-5, "b": "1e5", "c": [None]}, seed=2**62 + 1)
    assert read(format_settings(dataclasses.asdict(config))) == dataclasses.asdict(config)
