"""Train several settings and seeds, and rank them. The same command again resumes the sweep."""

import argparse
import itertools
import sys
from typing import Any

from a3c.cli import train
from a3c.cli.console.parser import Parser, count_parser
from a3c.cli.console.setting_flags import given_lists
from a3c.cli.console.sweep_results import news, print_json, print_table
from a3c.cli.console.terminal import result_stream
from a3c.settings.checking import draws_rate
from a3c.settings.errors import ConfigError, SweepError
from a3c.settings.files import read_settings
from a3c.sweep.grid import plan_sweep
from a3c.sweep.outcome import Outcome, read_outcome
from a3c.sweep.report import ranked, write_report, write_trials
from a3c.sweep.runner import Runner
from trainer.system.output import print_message
from trainer.system.signals import on_stop_signals

_ABOUT = """Any setting takes several values, and each combination is tried. Unless --learning-rate is given, rates are
drawn log-uniformly from --learning-rate-low to --learning-rate-high.

  a3c sweep --env CartPole-v1 --steps 20000 --gamma 0.9 0.99"""


def add_arguments(parser: Parser) -> None:
    parser.usage = "a3c sweep [--env ID] [--steps N] [--rates N] [--seeds N] [other settings]"
    parser.description = f"{__doc__} {_ABOUT}"
    add = parser.add_argument
    add("--rates", type=count_parser("rates", 1, 1000), metavar="N", help="learning rates to draw; default 6")
    add(
        "--seeds",
        type=count_parser("seeds", 1, 1000),
        metavar="N",
        help="how many seeds for each; default 2. Or list them in --seed",
    )
    add("--parallel", type=count_parser("parallel"), metavar="N", help="the most trials at once; by default the cores")
    train.add_training_flags(parser, lists=True)


def run(options: argparse.Namespace) -> None:
    lists = _read_lists(options)

    sweep = plan_sweep(lists, options.rates, options.seeds)
    runner, ended = Runner(sweep, options.parallel), itertools.count(1)
    notes = sys.stderr if options.json else sys.stdout

    def tell(outcome: Outcome) -> None:
        print_message(f"{next(ended)}. {news(outcome, sweep, runner.output_of(outcome.trial))}", notes)

    with result_stream(alone=options.json) as output:
        runner.check()
        with runner.claimed(fresh=options.fresh), on_stop_signals(runner.stop, runner.stop):
            print_message(f"Sweep {sweep.name}, trials: {len(sweep.trials)}, up to {runner.parallel} at once", notes)
            so_far = [read_outcome(trial) for trial in sweep.trials]
            write_trials(sweep, ranked(so_far), runner.folder)  # for `plot`, meanwhile
            standings = ranked(runner.run(so_far, tell))
            write_report(sweep, standings, runner.folder)
        if standings[0].score is None and not runner.stopped:
            outcomes = [outcome for standing in standings for outcome in standing.outcomes]
            cause = next((outcome.error for outcome in outcomes if outcome.error), "no episode ended; raise steps")
            kind = ConfigError if all(outcome.refused for outcome in outcomes) else SweepError
            raise kind(f"no trial has a score: {cause}")
        (print_json if options.json else print_table)(sweep, standings, runner.folder, output)
    if runner.stopped:
        print_message(f"Stopped by request; the same command{' without --fresh' * options.fresh} goes on.", notes)


def _read_lists(options: argparse.Namespace) -> dict[str, list[Any]]:
    flags = given_lists(options)
    if options.rates and "learning_rate" in flags:
        raise ConfigError("--rates draws learning rates, and --learning-rate gives them; leave out one")
    lists = {} if options.config is None else read_settings(options.config, options.known, lists=True)
    if draws_rate(flags):  # as in `train`, they beat the file's plain rate
        lists.pop("learning_rate", None)
    if options.seeds and len(lists.get("seed", ())) > 1:
        del lists["seed"]
    return lists | flags
