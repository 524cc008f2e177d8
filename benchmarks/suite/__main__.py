"""Trains on each game for a multiple of T, the time that the emulator alone needs for 1M steps of it, and evaluates.

Each trial is stored as it finishes, and the same command goes on after an interruption.
"""

import argparse
import shlex
from functools import partial
from pathlib import Path

from benchmarks.commands import ROOT, RUNS, tree_of
from benchmarks.suite import report
from benchmarks.suite.runner import MOST_OTHERS, Result, measure_missing
from benchmarks.suite.trials import Trial, measure

GAMES = ["Pong", "Breakout", "Qbert", "Seaquest", "SpaceInvaders", "MsPacman", "BeamRider", "KungFuMaster"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.suite", description=__doc__)
    parser.add_argument("label", help="names the folder of results; give each commit and set of flags its own")
    parser.add_argument("--commit", help="by default the working tree")
    parser.add_argument("--flags", type=shlex.split, default=[], help='for train, as in --flags="--replays 0"')
    parser.add_argument("--peer", choices=("ppo", "a2c"), help="train Stable-Baselines3 instead")
    parser.add_argument("--games", nargs="+", default=GAMES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--budget", type=float, default=1, help="in units of T")
    parser.add_argument("--episodes", type=int, default=20, help="whole games that score a trial")
    parser.add_argument(
        "--others",
        type=float,
        default=MOST_OTHERS,
        help="repeat a trial if other programs took more of the cores than this",
    )
    parser.add_argument("--beside", nargs="+", default=[], metavar="LABEL", help="further results to draw")
    parser.add_argument("--report", action="store_true", help="measure nothing, and report what is stored")
    parser.add_argument("--results", type=Path, default=ROOT / "benchmarks" / "results" / "atari")
    options = parser.parse_args()
    RUNS.mkdir(exist_ok=True)
    if not options.report:
        _measure_missing(options)
    labels = [options.label, *options.beside]
    labelled = {label: report.read_results(options.results / label, options.budget) for label in labels}
    for label, results in labelled.items():
        if not results:
            parser.error(f"{options.results / label} holds no trial with a budget of {options.budget:g}T")
        print(f"\n{label}, at {options.budget:g}T\n")
        report.print_table(results)
    report.draw(labelled, plot := RUNS / f"suite-{options.label}-{options.budget:g}T.png")
    print(f"drawn in {plot}")


def _measure_missing(options: argparse.Namespace) -> None:
    def measured(trial: Trial) -> Result:
        return measure(trial, tree, options.flags, options.episodes, options.peer) | {"commit": options.commit}

    trials = [Trial(game, seed, options.budget) for seed in options.seeds for game in options.games]
    with tree_of(options.commit) as tree:
        measure_missing(options.results / options.label, {t.name: partial(measured, t) for t in trials}, options.others)


if __name__ == "__main__":
    main()
