"""Draw the score, or anything else that was logged. Seeds of one setting become a mean with its interval."""

import argparse
import sys
from pathlib import Path

from a3c.cli.console.parser import count_parser
from a3c.plots.groups import grouped
from a3c.plots.runs import read_runs
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from trainer.progress import RECENT_EPISODES
from trainer.system.atomic import check_output_path
from trainer.system.output import print_message

_FORMATS = ".png", ".svg"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="*", metavar="RUN", help="a run's or a sweep's name or folder; by default the newest run")
    add("--out", type=Path, default="scores.png", metavar="FILE", help="a .png or .svg; default scores.png")
    add("--x", choices=("steps", "time"), default="steps", help="what the score is drawn against; default steps")
    about = "score, evaluation, or any name in TensorBoard, such as explained_variance; default score"
    add("--y", default="score", metavar="NAME", help=about)
    about = f"values in each mean; default {RECENT_EPISODES} for episodes, and else 1"
    add("--window", type=count_parser("window"), metavar="N", help=about)
    add("--separate", action="store_true", help="draw each run by itself, even seeds of one setting")
    add("--log-dir", type=Path, default=Config.log_dir, metavar="DIR", help="where runs are looked for")


def run(options: argparse.Namespace) -> None:
    if pictures := [name for name in options.runs if name.lower().endswith(_FORMATS)]:
        raise ConfigError(f"{pictures[0]} is no run; the picture's name goes after --out")
    groups = grouped(read_runs(options.runs, options.log_dir.expanduser(), options.y), separate=options.separate)
    path = options.out.expanduser()
    check_output_path(path, "plot", _FORMATS)

    from a3c.plots.figures import draw_curves  # Matplotlib is slow to import

    draw_curves(groups, path, by_time=options.x == "time", window=options.window, quantity=options.y)
    print_message(f"Wrote {path.absolute()}", sys.stdout)
