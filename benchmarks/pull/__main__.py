"""Measures pull mode."""

import argparse

from benchmarks.commands import RUNS
from benchmarks.pull import demo, latency


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=("demo", "latency"))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3], help="of the demo's agent")
    parser.add_argument("--minutes", type=float, default=10, help="for each seed")
    parser.add_argument("--seconds", type=float, default=10, help="for each latency")
    options = parser.parse_args()
    RUNS.mkdir(exist_ok=True)
    if options.section == "demo":
        demo.measure(options.seeds, options.minutes)
    else:
        latency.measure(options.seconds)


if __name__ == "__main__":
    main()
