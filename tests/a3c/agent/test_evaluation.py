"""The confidence interval, and the human-normalised score."""

import csv
import json
from pathlib import Path

import pytest
from ale_py import roms

from a3c import Evaluation
from game import human_scores


@pytest.mark.parametrize(("count", "t"), [(2, 12.706), (4, 3.182), (10, 2.262), (30, 2.045), (100_000, 1.960)])
def test_the_interval_is_students(count, t):
    """Half are 4 and half are 6, so the standard error is 1 / sqrt(count - 1)."""
    low, high = Evaluation([4, 6] * (count // 2), []).interval
    assert (low + high) / 2 == pytest.approx(5)
    assert (high - 5) * (count - 1) ** 0.5 == pytest.approx(t, abs=1e-3)


def test_one_episode_has_no_interval_and_equal_ones_a_point():
    assert Evaluation([3], [1]).interval is None
    assert Evaluation([3, 3], [1, 1]).interval == (3, 3)


@pytest.mark.parametrize(
    ("rom", "score", "share"),
    [("pong", -20.7, 0), ("breakout", 30.5, 1), ("skiing", -10717.5, 0.5), ("tetris", 1, None)],
)
def test_random_play_is_zero_and_the_human_one(rom, score, share):
    assert human_scores.human_normalized(rom, score) == pytest.approx(share)


def test_the_table_names_57_real_games():
    table = list(csv.DictReader(Path(human_scores.__file__).with_suffix(".csv").read_text().splitlines()))
    assert len({row["rom"] for row in table} & set(roms.get_all_rom_ids())) == 57


def test_the_command_gives_both_and_the_source(a3c):
    result = json.loads(a3c("evaluate pretrained --episodes 2 --max-steps 200 --seed 0 --json").stdout)
    assert result["interval"][0] <= result["mean"] <= result["interval"][1]
    assert result["human_normalized"] == pytest.approx((result["mean"] + 20.7) / 35.3)
    assert "DQN Zoo" in result["human_source"]
