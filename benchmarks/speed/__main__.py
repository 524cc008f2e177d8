"""Measures this library, the emulator alone and Stable-Baselines3 in turn, and writes tables and a plot.

All sections take about three and a half hours, on a machine that does nothing else.
"""

import argparse
import os
import platform
from pathlib import Path

from benchmarks.commands import RUNS
from benchmarks.speed import learning, rates, start_up, step_cost
from benchmarks.speed.bench import Bench
from benchmarks.speed.contenders import CONTENDERS
from benchmarks.speed.plot import plot_curves
from trainer.system.cores import usable_cores

SECTIONS = {
    "rates": rates.contenders,
    "scaling": rates.scaling,
    "step": step_cost.parts,
    "start": start_up.times,
    "pong": learning.pong,
    "sticky": learning.sticky_pong,
    "games": learning.games,
    "long": learning.long_run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--games", nargs="+", default=["Breakout", "Qbert", "Seaquest", "SpaceInvaders"])
    parser.add_argument("--seeds", nargs="+", type=int, help="by default 1, 2 and 3 for the default on Pong, else 1")
    parser.add_argument("--time-scale", type=float, default=1, help="multiplies every time limit")
    parser.add_argument("--resume", action="store_true", help="keep what has been measured already")
    parser.add_argument("--out", type=Path, default=RUNS / "speed", help="the folder for report.md and scores.png")
    options = parser.parse_args()
    if not options.time_scale > 0:
        parser.error(f"--time-scale must be above 0, got {options.time_scale}")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    bench = Bench(options.out, options.contenders, options.games, options.seeds, options.time_scale, options.resume)
    bench.print_message(f"# Speed on {usable_cores()} cores ({platform.platform()})")
    for name, section in SECTIONS.items():
        if name in options.sections:
            section(bench)
    if bench.curves:
        plot_curves(bench.curves, options.out / "scores.png")
        bench.print_message("\n![Score against wall time](scores.png)")
    print(f"\nwritten to {options.out}")


if __name__ == "__main__":
    main()
