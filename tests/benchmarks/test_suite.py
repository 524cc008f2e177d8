"""The Atari suite's arithmetic, and its going on after an interruption. No figure is checked against a clock."""

import json
from pathlib import Path

import numpy as np
import pytest

from a3c.plots.seeds import interquartile_mean, interval
from benchmarks.commands import Outcome
from benchmarks.suite import __main__ as suite
from benchmarks.suite import control, report
from benchmarks.suite.runner import seconds_to_bar


def test_the_interquartile_mean_leaves_out_a_quarter_at_each_end():
    assert interquartile_mean(np.array([100, 1, 2, 3, 4, -100, 0, 5])) == 2.5


def test_the_interval_draws_seeds_within_each_game():
    assert interval([1, 1], [3, 3]).tolist() == [2, 2]
    assert interval([0, 4], [2, 2]).tolist() == [1, 3]


def test_it_measures_only_what_is_missing_and_repeats_a_disturbed_trial(monkeypatch, capsys, tmp_path):
    def measure(trial, tree, flags, episodes, peer):
        measured.append(trial.game)
        if len(measured) == 2:
            raise KeyboardInterrupt
        scores = {"Pong": [-20.7] * episodes, "Breakout": [30.5] * episodes}[trial.game]  # random play's, and a human's
        sizes = {"unit_seconds": 1, "steps": 1, "megabytes": 1, "curve": [[1, 1, 0], [2, 2, 1]]}
        return trial._asdict() | sizes | {"scores": scores, "others": 0.5 if len(measured) == 3 else 0}

    measured = []
    monkeypatch.setattr(suite, "measure", measure)
    monkeypatch.setattr(suite, "RUNS", tmp_path)
    monkeypatch.setattr(
        "sys.argv", ["suite", "mine", "--games", "Pong", "Breakout", "--seeds", "1", "--results", "out"]
    )
    with pytest.raises(KeyboardInterrupt):
        suite.main()
    suite.main()
    assert measured == ["Pong", "Breakout", "Breakout", "Breakout"]
    assert json.loads(Path("out/mine/Breakout-1T-seed1.json").read_text())["others"] == 0
    assert "Interquartile mean of 2 runs: 0.500" in capsys.readouterr().out
    assert Path("suite-mine-1T.png").read_bytes().startswith(b"\x89PNG")


def test_the_plot_puts_trials_from_a_fast_and_a_slow_machine_on_one_clock(monkeypatch):
    def trial(game, unit):
        return {"game": game, "unit_seconds": unit, "curve": [[1, unit / 2, 0], [2, unit, 1]]}

    drawn = []
    monkeypatch.setattr(report, "draw_curves", lambda groups, *_, **__: drawn.extend(groups))
    fast = {"Pong": [trial("Pong", 100)], "Qbert": [trial("Qbert", 50)]}
    report.draw({"fast": fast, "slow": {"Pong": [trial("Pong", 300)]}}, Path("plot.png"))
    assert [group.curves[0].seconds.tolist() for group in drawn] == [[100, 200], [25, 50], [100, 200]]


def test_a_training_that_was_told_to_stop_is_not_stored(monkeypatch):
    monkeypatch.setattr("benchmarks.suite.runner.watch", lambda _: Outcome({"stopped_by": "request"}, 1, 1))
    monkeypatch.setattr("sys.argv", ["control", "mine", "--tasks", "taxi", "--results", "out"])
    with pytest.raises(SystemExit, match="short of its budget"):
        control.main()
    assert not list(Path("out/mine").iterdir())


def test_quick_wins_do_not_reach_the_bar_while_the_losses_between_them_are_still_played(tmp_path):
    wins = [(begun + 1, 1, 1) for begun in range(0, 40, 2)]
    losses = [(begun + 100, 100, 0) for begun in range(1, 40, 2)]
    later_wins = [(begun + 1, 1, 1) for begun in range(200, 220)]
    rows = [f"{8 * end},{end},{lasted},{score}" for end, lasted, score in wins + losses + later_wins]
    (tmp_path / "episodes.csv").write_text("\n".join(["step,seconds,length,score", *rows, ""]))
    assert [seconds_to_bar(tmp_path, 8, bar) for bar in (0.5, 1, 2)] == [119, 220, None]


def test_the_control_suite_trains_scores_and_reports(monkeypatch, capsys):
    monkeypatch.setattr(control, "TASKS", {"pole": control.Task("CartPole-v1", 1000, 10, "--xla false", episodes=2)})
    monkeypatch.setattr(
        "sys.argv", ["control", "mine", "--seeds", "1", "--results", "out", "--others", "9", "--no-peer"]
    )
    control.main()
    stored = json.loads(Path("out/mine/pole-seed1.json").read_text())
    assert stored["steps"] >= 1000 and len(stored["scores"]) == 2
    assert 0 < stored["seconds_to_bar"] <= stored["seconds"] + 0.1
    assert f"| 10 | {np.mean(stored['scores']):.4g} |" in capsys.readouterr().out


def test_the_control_table_leaves_out_the_seconds_of_a_trial_that_shared_the_cores(tmp_path, capsys):
    for seed, (seconds, others) in enumerate([(12, 0.01), (25, 0.5), (None, 0.5)]):
        trial = {"scores": [8], "seconds_to_bar": seconds, "others": others}
        (tmp_path / f"taxi-seed{seed}.json").write_text(json.dumps(trial))
    control.print_table(tmp_path)
    assert "| 8, 8, 8 | 12, shared, - |" in capsys.readouterr().out
