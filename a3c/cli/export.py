"""Write a checkpoint as a model for TensorFlow, ONNX Runtime, LiteRT or a web page."""

import argparse
import sys
from pathlib import Path

from a3c.agent.loading import agent_from
from a3c.cli.console.fast_start import start_tensorflow
from a3c.cli.console.playing import add_run_arguments, chosen_run
from a3c.export.folder import check_folder
from a3c.export.formats import FORMATS, find_format
from trainer.system.output import print_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser, required=True)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder, or that of an earlier export")
    parser.add_argument("--format", type=str.lower, choices=FORMATS, default="savedmodel", help="default savedmodel")


def run(options: argparse.Namespace) -> None:
    find_format(options.format)
    snapshot = chosen_run(options)
    folder = options.folder.expanduser()
    check_folder(folder)
    start_tensorflow("cpu")
    agent_from(snapshot, None, options.encoder).export(folder, options.format)
    print_message(f"Wrote {folder.absolute()} from {snapshot.path}, trained for {snapshot.step:,} steps", sys.stdout)
