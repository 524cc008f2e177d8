"""Measures the trials that are not stored yet, and stores each as it ends."""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

from benchmarks.commands import RUNS, Outcome, watch
from benchmarks.speed.contenders import peer_command
from trainer.storage.curve import Curve, read_curve
from trainer.system.cores import usable_cores

Result = dict[str, Any]
MOST_OTHERS = 0.05  # a trial's seconds count if other programs took at most this share of the cores
_CURVE_POINTS = 100


def measure_missing(folder: Path, trials: Mapping[str, Callable[[], Result]], most_others: float) -> None:
    """A trial is repeated if other programs took more than that share of the cores meanwhile."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, measure in trials.items():
        while not (path := folder / f"{name}.json").exists():
            result = measure()
            if result["others"] > most_others:
                print(f"{name}: other programs took {result['others']:.0%} of the cores; once more")
                continue
            path.write_text(json.dumps(result) + "\n")
            print(f"{name}: {statistics.fmean(result['scores']):,.1f}", flush=True)


def train_and_score(tree: Path, flags: list[str], episodes: int, bar: float | None = None) -> Result:
    """`tree` holds the code under test. With a `bar`, it notes when the run first reached that."""
    program = [sys.executable, str(tree / "run.py")]
    with tempfile.TemporaryDirectory() as folder:
        places = ["--checkpoint-dir", f"{folder}/checkpoints", "--log-dir", f"{folder}/logs"]
        trained, others = _watch_cores([*program, "train", "--name", "trial", "--json", *places, *flags])
        if trained.result["stopped_by"] == "request":
            sys.exit("A signal stopped the training short of its budget, so this trial is not stored.")
        scoring = f"--episodes {episodes} --seed 0 --json".split()
        scores = watch([*program, "evaluate", trained.result["checkpoint"], *scoring]).result["scores"]
        result = _result(trained, others, scores, log := Path(folder, "logs", "trial"))
        if bar is not None:
            config = yaml.safe_load((log / "config.yaml").read_text())
            result["seconds_to_bar"] = seconds_to_bar(log, config["threads"] * config["envs_per_thread"], bar)
        return result


def train_and_score_peer(peer: str, flags: list[str], episodes: int) -> Result:
    """The same for Stable-Baselines3, on Atari."""
    trained, others = _watch_cores([*peer_command(f"{peer} --name trial --episodes {episodes}"), *flags])
    return _result(trained, others, trained.result["scores"], RUNS / "logs" / "trial")


def seconds_to_bar(log: Path, environments: int, bar: float) -> float | None:
    """Until 20 training episodes in a row averaged that. They count in the order in which they began.

    An episode's turn comes when all that began before it have ended, or the short ones would fill the window.
    """
    steps, ended, scores = read_curve(log)
    order = np.argsort(steps - environments * read_curve(log, column="length").scores, kind="stable")
    _, seconds, means = Curve(steps, np.maximum.accumulate(ended[order]), scores[order]).smoothed()
    return min(seconds[means >= bar].tolist(), default=None)


def _watch_cores(command: list[str]) -> tuple[Outcome, float]:
    """With the share of the cores that other programs took meanwhile."""
    started, foreign = time.monotonic(), _foreign_seconds()
    outcome = watch(command)
    return outcome, (_foreign_seconds() - foreign) / (time.monotonic() - started) / usable_cores()


def _result(trained: Outcome, others: float, scores: list[float], log: Path) -> Result:
    curve = read_curve(log).smoothed()
    stride = max(1, len(curve.steps) // _CURVE_POINTS)
    points = zip(*(column[::-stride][::-1] for column in curve), strict=True)
    return {
        "steps": trained.result["steps"],
        "seconds": round(trained.result["seconds"], 1),
        "megabytes": round(trained.peak_megabytes),
        "others": round(max(others, 0), 3),
        "scores": [round(score, 2) for score in scores],
        "curve": [(int(step), round(seconds, 1), round(score, 2)) for step, seconds, score in points],
    }


def _foreign_seconds() -> float:
    """Processor time so far of everything but this process and the children that it has waited for."""
    machine = psutil.cpu_times()
    return machine.user + machine.system + getattr(machine, "nice", 0) - sum(os.times()[:4])
