"""The speed benchmark's arithmetic and its report. No figure is checked against a clock."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from parts import ROOT

from benchmarks.speed import learning
from benchmarks.speed.bench import Bench


def bench(*contenders, resume):
    return Bench(Path("out"), list(contenders), ["Qbert"], None, 1, resume)


def curve(scores):
    """An episode every 100 steps and 10 seconds."""
    return [(100 * n, 10.0 * n, score) for n, score in enumerate(scores, 1)]


def test_a_target_needs_twenty_episodes_that_average_it():
    assert learning.time_to(curve([9] * 19), 5) is None
    assert learning.time_to(curve([0] * 20 + [10] * 20), 5) == (3_000, 300, 5)


def test_only_a_resume_keeps_what_was_measured():
    first = bench(resume=False)
    assert [first.once("x", lambda: 1), first.once("x", lambda: 2)] == [1, 1]
    assert bench(resume=True).once("x", lambda: 3) == 1
    assert bench(resume=False).once("x", lambda: 4) == 4


def test_a_game_is_scored_at_ten_minutes_against_random_play_and_the_better_peer():
    stored = bench(resume=False)
    stored.once("random-Qbert", lambda: 2)
    for name, scores in {"default": [0] * 20 + [40] * 40 + [999] * 5, "a2c": [4] * 60, "ppo": [10] * 60}.items():
        stored.once(f"game-Qbert-{name}-1", lambda scores=scores: {"curve": curve(scores)})
    learning.games(bench("default", "a2c", "ppo", resume=True))
    report = Path("out/report.md").read_text()
    assert "| Qbert | default preset | 1 | 6,000 | 40.0 | 38.0 | 250 s, 2,500 steps |" in report
    assert "| Qbert | SB3 A2C | 1 | 6,000 | 4.0 | 2.0 |  |" in report


def test_the_command_trains_and_writes_a_report_and_a_plot():
    out = Path("out").resolve()
    flags = "--sections rates pong --contenders paper --time-scale 0.01"
    subprocess.run([sys.executable, "-m", "benchmarks.speed", *flags.split(), "--out", out], cwd=ROOT, check=True)
    measured = json.loads(next((out / "measured").glob("rate-paper-*")).read_text())
    rows = [line.split(" | ") for line in (out / "report.md").read_text().splitlines() if "paper preset" in line]
    assert float(rows[0][3]) == pytest.approx(measured["steps_per_second"] / measured["limit"], abs=0.006)
    assert rows[1][2] == "no"
    race = json.loads(next((out / "measured").glob("race-*")).read_text())
    assert float(rows[1][4]) == pytest.approx(race["seconds"] / race["unit_seconds"], abs=0.006)
    assert int(rows[1][5].replace(",", "")) > 0
    assert (out / "scores.png").read_bytes().startswith(b"\x89PNG")
