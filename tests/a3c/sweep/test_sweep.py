"""Sweeps: which trials there are, how they are ranked, and how they are run."""

import csv
import json
import signal
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import psutil
import pytest

from a3c.launch.full_config import SETTINGS
from a3c.settings.files import parse_settings, read_settings
from a3c.sweep import runner
from a3c.sweep.grid import Trial, draw_rates, plan_sweep
from a3c.sweep.outcome import Outcome
from a3c.sweep.report import ranked

SMALL = "--envs-per-thread 4 --t-max 4 --xla false"


def table(sweep):
    return list(csv.DictReader(Path("logs", sweep, "trials.csv").read_text().splitlines()))


def test_each_rate_is_log_uniform_and_a_few_cover_the_range():
    thirds = np.log10([draw_rates(1e-4, 1e-2, 3, seed)[2] for seed in range(2000)])
    assert np.histogram(thirds, 4, (-4, -2))[0] == pytest.approx([500] * 4, abs=70)
    assert all(np.histogram(np.log10(draw_rates(1e-4, 1e-2, 6, seed)), 4, (-4, -2))[0].all() for seed in range(50))


def test_each_combination_gets_the_same_rates_and_seeds_and_more_of_them_extend_the_sweep():
    lists = {"env": ["A-v0"], "gamma": [0.9, 0.99, 0.9], "lstm": [False, True]}
    sweep = plan_sweep(lists, 3, None)
    assert (sweep.name, sweep.varied) == ("A-v0-a3c-sweep", ["gamma", "lstm", "learning_rate"])
    assert len({trial.name for trial in sweep.trials}) == 2 * 2 * 3 * 2
    assert len({trial.settings["learning_rate"] for trial in sweep.trials}) == 3
    assert {trial.name for trial in sweep.trials} < {trial.name for trial in plan_sweep(lists, 4, 3).trials}


@pytest.mark.parametrize(("lists", "count"), [({"learning_rate": [0.1, 0.2]}, 2), ({"algorithm": ["cem"]}, 1)])
def test_no_rate_is_drawn_where_it_is_given_or_of_no_use(lists, count):
    assert len(plan_sweep(lists, None, 1).trials) == count


def test_a_file_may_write_its_lists_in_any_way():
    text = "gamma: [0.9, 0.99]\nt-max: 4, 8\nlstm:\n- no\n- yes\nenv_kwargs: [{a: 1}, {a: 2}]\nlog_dir: a,b\nsteps: 1e3"
    assert parse_settings(text, SETTINGS, lists=True) == {
        "gamma": [0.9, 0.99],
        "t_max": [4, 8],
        "lstm": [False, True],
        "env_kwargs": [{"a": 1}, {"a": 2}],
        "log_dir": ["a,b"],
        "steps": [1000],
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--gamma 0.9 2", "gamma must be at most 1, got 2"),
        ("--steps 100,000", "without commas"),
        ("--steps 12,500", "without commas"),
        ("--env-kwargs a=1 a=2", "has a key twice"),
        ("--name a b", "name needs one value"),
        ("--rates 500 --seeds 500", "may have 1,000 trials"),
        ("--rates 2 --learning-rate 0.1", "leave out one"),
        ("--seed 1 2 --seeds 3", "either a list"),
        ("--env CartPol", "did you mean CartPole-v1"),
        ("--env CartPole-v1 --algorithm dqn nec --lstm", "dqn needs lstm to be false"),
        ("--trials 3", "did you mean --rates"),
    ],
)
def test_wrong_input_is_refused_before_any_trial(command, line, cause):
    assert cause in command(f"sweep {line}", status=2)
    assert not Path("logs").exists()


def order(**seeds):
    """Each setting's seeds, as a score, or a score and the seconds to a target. None has failed."""
    outcomes = []
    for key, results in seeds.items():
        for seed, result in enumerate(results):
            score, seconds = result if isinstance(result, tuple) else (result, 0)
            trial = Trial(f"{key}{seed}", key, {}, seed)
            outcomes.append(Outcome(trial, score is not None, score=score, seconds=seconds, reached=bool(seconds)))
    return "".join(standing.outcomes[0].trial.key for standing in ranked(outcomes))


def test_the_mean_ranks_and_a_failed_seed_counts_against_a_setting():
    assert order(a=[None, None], b=[99, None], c=[0, 10], d=[6, 6], e=[-5, -5]) == "dceba"


def test_of_settings_that_reach_a_target_the_soonest_wins():
    assert order(a=[(9, 50), (9, 50)], b=[(8, 10), (8, 30)], c=[(20, 1), 7], d=[7, 7]) == "bacd"


def test_of_equal_ends_the_one_that_scored_sooner_wins():
    for name, first in ("a0", 0), ("b0", 5):
        Path("logs", name).mkdir(parents=True)
        Path("logs", name, "episodes.csv").write_text(f"step,seconds,score\n10,1,{first}\n20,2,9\n")
    assert order(a=[9], b=[9]) == "ba"


@pytest.mark.parametrize(
    ("threads", "parallel", "most"), [(1, None, 4), (1, 3, 3), (2, 9, 2), (3, None, 1), (16, None, 1)]
)
def test_trials_stay_within_the_cores(monkeypatch, threads, parallel, most):
    monkeypatch.setattr(runner, "usable_cores", lambda: 4)
    monkeypatch.setattr(runner, "free_bytes", lambda: 2**40)
    sweep = plan_sweep({"threads": [threads]}, None, None)
    own, started = runner.Runner(sweep, parallel), []

    def poll():
        own.stop()  # it has started all that it has room for
        return []

    def start(config, output):
        started.append(config)
        return Mock(stalls=poll, status=lambda: None if started else 0, stop=started.pop)

    monkeypatch.setattr(runner, "TrialProcess", Mock(side_effect=start))
    with own.claimed(fresh=False):
        own.run([Outcome(trial) for trial in sweep.trials], print)
    assert runner.TrialProcess.call_count == most


def test_a_sweep_outlives_failed_trials_and_its_best_settings_train(a3c, command):
    Path("mine.py").write_text(
        "import os, toys\n"
        "def make(pay):\n"
        "    if pay == 'crash': os.abort()\n"
        "    return toys.Faulty('raise', 3) if pay == 'raise' else toys.Constant(pay)\n"
    )
    pays = "[{pay: 1}, {pay: raise}, {pay: crash}, {pay: 2}]"
    printed = a3c(f"sweep --env mine.py:make --name s --rates 1 --seeds 1 --steps 64 {SMALL} --env-kwargs", pays).stdout
    assert "failed: thread 0 failed: KeyError: 'the dragon is missing'" in printed
    assert "failed: it was killed by signal 6" in printed
    assert printed.split("\nrank")[1].splitlines()[1].split()[:2] == ["1", "10.00"]
    assert [(row["status"], row["score"]) for row in table("s")][:3] == [
        ("finished", "10.0"),
        ("finished", "5.0"),
        ("failed", ""),
    ]
    assert Path("logs/s/rates.png").read_bytes().startswith(b"\x89PNG")
    assert read_settings("logs/s/best.yaml", SETTINGS)["env_kwargs"] == {"pay": 2}
    assert "mean score 10.00" in command("train --config logs/s/best.yaml")
    assert "Wrote" in command("plot s")


def test_a_stopped_and_then_killed_sweep_goes_on_and_spends_its_minutes_once(a3c, rows, wait_for):
    line = f"sweep --env toys.py:Recall --name s --rates 1 --minutes 0.07 --parallel 1 --json {SMALL}"
    process = a3c.start(line)
    wait_for(Path("logs/s/trials.csv").exists)
    names = [row["run"] for row in table("s")]
    wait_for(lambda: rows(names[0]))
    process.send_signal(signal.SIGINT)
    assert "the same command goes on" in a3c.finish(process).stderr
    assert [row["status"] for row in table("s")] == ["unfinished"] * 2

    process = a3c.start(line)
    wait_for(lambda: rows(names[1]))
    children, first = psutil.Process(process.pid).children(), rows(names[0])
    for child in children:  # or the trial might end before another sweep has started
        child.suspend()
    try:
        assert "already running" in a3c(line, status=2).stderr
    finally:
        process.kill()
        for child in children:
            child.resume()
    last = a3c(line)
    assert children and not [child for child in children if child.is_running() and child.status() != "zombie"]
    assert rows(names[0]) == first
    trials = json.loads(last.stdout)["ranking"][0]["trials"]
    assert [trial["finished"] for trial in trials] == [True, True]
    assert read_settings(f"logs/{names[0]}/config.yaml", SETTINGS)["minutes"] < 0.07


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [("", 1, "no trial has a score: thread 0 failed"), ("--encoder nips", 2, "error: the nips encoder")],
)
def test_a_sweep_without_any_score_fails(a3c, flags, status, cause):
    line = f"sweep --env toys.py:Faulty --env-kwargs fault=raise at=1 --rates 1 --seeds 1 {SMALL} {flags}"
    assert cause in a3c(line, status=status).stderr
