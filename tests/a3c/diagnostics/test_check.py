import re
from pathlib import Path

import pytest

GAMES = """
import random
import time

import numpy as np
from gymnasium import spaces
from toys import Constant, Echo, Faulty, Masked


class Sloppy(Echo):
    observation_space = spaces.Box(0, 1, (1,))

    def observe(self):
        return np.array([random.uniform(1.5, 2)])


class Slow(Echo):
    def observe(self):
        time.sleep(0.002)
        return super().observe()
"""


@pytest.fixture
def check(command, monkeypatch):
    Path("games.py").write_text(GAMES)
    monkeypatch.setattr("a3c.diagnostics.check.usable_cores", lambda: 2)
    return lambda line, **options: command(f"check --seconds 0.2 {line}", **options)


def test_a_sound_game_gets_its_facts_and_the_command(check):
    said = check("games.py:Constant --env-kwargs reward=2 length=7 --wrappers toys:Scaled")
    for fact in "read as numbers, by an MLP (2)", "softmax", "steps/s", "of 7 to 7 steps", "from 4 to 4":
        assert fact in said
    assert re.search(r"outside space +0 .*\nseeds +repeat\nenv_processes +would not help", said)
    assert said.endswith("a3c train --env games.py:Constant --env-kwargs reward=2 length=7 --wrappers toys:Scaled\n")
    assert "note:" not in check("games.py:Echo")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("games.py:Sloppy", ["lay outside its space in", "draw from self.np_random"]),
        ("games.py:Slow", ["--env games.py:Slow --env-processes"]),
        ("games.py:Masked", ["--env games.py:Masked --action-mask"]),
        ("games.py:Constant --env-kwargs length=1e9", ["no episode ended", "always scored the same"]),
        ("ALE/Pong-v5", ["an image, by convolutions (42x42x4)", "a3c train --env ALE/Pong-v5"]),
    ],
)
def test_what_would_help_is_named(check, line, words):
    said = check(line)
    assert [word for word in words if word not in said] == []


@pytest.mark.parametrize(
    ("fault", "cure"),
    [("raise", r"the dragon is missing.*mend step in .*toys\.py, line"), ("nan reward", "the reward is nan")],
)
def test_a_fault_later_in_play_ends_with_status_2(check, command, fault, cure):
    said = command("check games.py:Faulty --env-kwargs at=50", f"fault={fault}", status=2)
    assert re.search(cure, said) and "Train it" not in said and "Traceback" not in said
