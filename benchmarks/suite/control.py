"""Trains on the usual small and continuous tasks for a budget of steps, and evaluates. The peer then races to the bar.

Each trial is stored as it finishes, and the same command goes on after an interruption.
"""

import argparse
import json
import shlex
import statistics
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.commands import ROOT, RUNS, print_row, tree_of, watch
from benchmarks.speed.contenders import peer_python
from benchmarks.suite.runner import MOST_OTHERS, Result, measure_missing, train_and_score

_PEER = Path(__file__).with_name("zoo_peer.py")
_PEER_PATIENCE = 3  # the peer is stopped after this many times our seconds to the bar
_LEAST_PEER_SECONDS = 60  # but no sooner than this, so that 20 episodes can end


class Task(NamedTuple):
    env: str
    steps: int
    bar: float
    flags: str = ""
    peer: str = "ppo"
    episodes: int = 20


_EXPLORE, _PPO, _SAC = "--hold-noise 200000", "--algorithm ppo", "--algorithm sac"
TASKS = {
    "taxi": Task("Taxi-v4", 500_000, 7, episodes=200),
    "cliff": Task("CliffWalking-v1", 500_000, -20),
    "lake": Task("FrozenLake8x8-v1", 500_000, 0.6, episodes=200),
    "car": Task("MountainCar-v0", 10**6, -120, _EXPLORE),
    "car-continuous": Task("MountainCarContinuous-v0", 10**6, 90, _EXPLORE, "sac"),
    "pendulum": Task("Pendulum-v1", 10**6, -200, peer="sac", episodes=50),
    "cheetah": Task("HalfCheetah-v5", 10**6, 3000, peer="sac"),
    "hopper": Task("Hopper-v5", 10**6, 2000),
    "walker": Task("BipedalWalker-v3", 3 * 10**6, 280),
    "cheetah-ppo": Task("HalfCheetah-v5", 10**6, 4000, _PPO),
    "hopper-ppo": Task("Hopper-v5", 10**6, 2300, _PPO),
    "walker-ppo": Task("BipedalWalker-v3", 3 * 10**6, 280, _PPO),
    "cheetah-sac": Task("HalfCheetah-v5", 500_000, 7000, _SAC, "sac"),
    "walker-sac": Task("BipedalWalker-v3", 500_000, 280, _SAC, "sac"),
}


def measure(task: Task, seed: int, tree: Path, flags: list[str], *, with_peer: bool) -> Result:
    settings = f"--env {task.env} --steps {task.steps} --seed {seed} {task.flags}".split()
    result: Result = train_and_score(tree, [*settings, *flags], task.episodes, task.bar)
    result |= {"flags": flags, "seed": seed}
    if with_peer and result["seconds_to_bar"]:
        seconds = max(_PEER_PATIENCE * result["seconds_to_bar"], _LEAST_PEER_SECONDS)
        arguments = task.peer, task.env, task.bar, seed, seconds
        result["peer"] = watch([peer_python(), *map(str, (_PEER, *arguments))]).result
    return result


def print_table(folder: Path) -> None:
    print_row("task", "flags", "steps", "bar", "`evaluate`", "seconds to the bar", "SB3's", header=True)
    for name, task in TASKS.items():
        if seeds := [json.loads(path.read_text()) for path in sorted(folder.glob(f"{name}-seed*.json"))]:
            scores = ", ".join(f"{statistics.fmean(seed['scores']):.4g}" for seed in seeds)
            ours = ", ".join(map(_our_cell, seeds))
            theirs = ", ".join(_peer_cell(seed.get("peer")) for seed in seeds)
            print_row(task.env, task.flags and f"`{task.flags}`", f"{task.steps:,}", task.bar, scores, ours, theirs)


def _our_cell(trial: Result) -> str:
    if not trial["seconds_to_bar"]:
        return "-"
    return "shared" if trial["others"] > MOST_OTHERS else f"{trial['seconds_to_bar']:.0f}"


def _peer_cell(peer: Result | None) -> str:
    return "-" if peer is None else f"{'over ' * (peer['stopped_by'] != 'target_score')}{peer['seconds']:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suite.control", description=__doc__)
    parser.add_argument("label", help="names the folder of results; give each commit and set of flags its own")
    parser.add_argument("--commit", help="by default the working tree")
    parser.add_argument("--flags", type=shlex.split, default=[], help='for train, as in --flags="--replays 0"')
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=list(TASKS), help="with none, it only reports")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--others", type=float, default=MOST_OTHERS, help="as in the Atari suite")
    parser.add_argument("--results", type=Path, default=ROOT / "benchmarks" / "results" / "control")
    options = parser.parse_args()
    RUNS.mkdir(exist_ok=True)
    with tree_of(options.commit) as tree:
        trial = partial(measure, tree=tree, flags=options.flags, with_peer=not options.no_peer)
        pairs = [(name, seed) for seed in options.seeds for name in options.tasks]
        trials = {f"{name}-seed{seed}": partial(trial, TASKS[name], seed) for name, seed in pairs}
        measure_missing(options.results / options.label, trials, options.others)
    print_table(options.results / options.label)


if __name__ == "__main__":
    main()
