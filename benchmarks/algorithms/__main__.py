"""Measures the algorithms. docs/algorithms.md names the section behind each figure."""

import argparse
import importlib

# The modules are imported on demand: those that train in this process bring TensorFlow.
SECTIONS = {
    **dict.fromkeys(("cartpole", "sparse", "maze"), "small"),
    **dict.fromkeys(("control", "corridor", "cue", "hopper", "ppo"), "policies"),
    **dict.fromkeys(("pong", "montezuma", "rates"), "atari"),
    "memory": "replay",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=SECTIONS)
    parser.add_argument("names", nargs="*", help="only these rows")
    options = parser.parse_args()
    module = importlib.import_module(f"benchmarks.algorithms.{SECTIONS[options.section]}")
    getattr(module, options.section)(options.names)


if __name__ == "__main__":
    main()
