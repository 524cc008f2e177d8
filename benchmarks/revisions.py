"""Whether the default path has slowed: the working tree and an earlier commit, in turn."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import ROOT, RUNS, print_row, tree_of, watch
from benchmarks.speed.emulator import PONG


def rate(tree: Path, env: str, seconds: float) -> float:
    """Steps a second."""
    flags = f"train --env {env} --minutes {seconds / 60} --seed 1 --name revision --fresh --json"
    with tempfile.TemporaryDirectory() as folder:
        places = "--checkpoint-dir", folder, "--log-dir", folder
        return watch([sys.executable, str(tree / "run.py"), *flags.split(), *places]).result["steps_per_second"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--envs", nargs="+", default=[PONG, "CartPole-v1"])
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    RUNS.mkdir(exist_ok=True)
    with tree_of(options.commit) as earlier:
        for env in options.envs:
            trees, rows = [earlier, ROOT], []
            print_row("round", "earlier steps/s", "steps/s now", header=True)
            for number in range(options.rounds):
                # Each goes first in every other round, so that a drift of the machine favours neither.
                found = {tree: rate(tree, env, options.seconds) for tree in (trees[::-1] if number % 2 else trees)}
                rows.append([found[tree] for tree in trees])
                print_row(number + 1, *(f"{x:,.0f}" for x in rows[-1]))
            then, now = map(statistics.fmean, zip(*rows, strict=True))
            print(f"{env}, now over earlier: {now / then:.3f}\n")


if __name__ == "__main__":
    main()
