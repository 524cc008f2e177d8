"""Train an agent, by default on Pong. The same command again resumes the run."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Collection
from typing import Any, TextIO

from a3c.cli.console.fast_start import start_tensorflow, without_collecting
from a3c.cli.console.parser import Parser
from a3c.cli.console.setting_flags import add_setting_flags, given_settings
from a3c.cli.console.terminal import result_stream
from a3c.launch.naming import default_name
from a3c.settings.checking import overlay
from a3c.settings.files import read_settings
from a3c.training.progress_display import ProgressDisplay, format_duration, format_score
from a3c.training.trainer import Trainer, TrainResult
from trainer.system.output import print_message

_EXAMPLES = """
  a3c train --env CartPole-v1 --target-score 475
  a3c train --env my_game.py:MyEnv --minutes 10
  a3c display"""


class QuietTrainer(Trainer):
    def _start_tensorflow(self, device: str) -> str:
        return start_tensorflow(device)


def add_arguments(parser: Parser) -> None:
    parser.usage = "a3c train [--env ID] [--steps N] [--config FILE] [other settings]"
    parser.description = f"{__doc__}\n{_EXAMPLES}"
    add_training_flags(parser)


def add_training_flags(parser: Parser, *, lists: bool = False, hidden: Collection[str] = ()) -> None:
    add_setting_flags(parser, lists=lists, hidden=hidden)
    parser.add_argument("--config", metavar="FILE", help="read settings from a YAML file")
    parser.add_argument("--fresh", action="store_true", help="start anew; an earlier run is kept as NAME.old-N")
    parser.add_argument("--json", action="store_true", help="print only the result, as JSON")


def read_options(options: argparse.Namespace) -> dict[str, Any]:
    return overlay(
        {} if options.config is None else read_settings(options.config, options.known), given_settings(options)
    )


def run(options: argparse.Namespace, redis: str | None = None) -> None:
    settings = read_options(options)

    settings["name"] = settings.get("name") or default_name(settings)
    display = ProgressDisplay(sys.stderr if options.json else sys.stdout)
    with result_stream(alone=options.json) as output:
        with without_collecting():
            trainer = QuietTrainer(fresh=options.fresh, redis=redis, on_update=display.update, **settings)
        train_and_report(trainer, display, output, as_json=options.json)


def train_and_report(trainer: Trainer, display: ProgressDisplay, output: TextIO, *, as_json: bool) -> None:
    print_message(_announcement(trainer), display.stream)
    with display.shown(trainer.config):
        result = trainer.train()
    _report(result, output, as_json=as_json)


def _announcement(trainer: Trainer) -> str:
    config, protocol = trainer.config, trainer._spec.game.protocol
    ends = [
        config.steps and f"{config.steps:,} steps",
        config.minutes and f"{config.minutes:g} minute{'s' * (config.minutes != 1)}",
        config.target_score is not None and f"a score of {config.target_score:g}",
    ]
    device = trainer._run.model.factory.device.removeprefix("/device:")
    actors = f"{config.threads} threads x {config.envs_per_thread} environments"
    if trainer._spec.pulled:
        actors = "games that connect"
    elif config.ray:
        actors = f"{config.workers} Ray workers x {actors}"
    elif channel := trainer._spec.channel:
        actors = f"actors through Redis at {channel.server.address}"
    return (
        f"Training {config.algorithm}{' with an LSTM' if config.lstm else ''} on {config.env}"
        f"{f' ({protocol})' if protocol else ''} until {' or '.join(end for end in ends if end)}: "
        f"preset {config.preset}, {actors}, {device}, seed {config.seed}, run {config.name}"
    )


def _report(result: TrainResult, output: TextIO, *, as_json: bool) -> None:
    if as_json:
        print_message(json.dumps(dataclasses.asdict(result), default=str), output)
        return
    print_message(
        f"Stopped by {result.stopped_by} at step {result.steps:,} after {format_duration(result.seconds)} "
        f"({result.steps_per_second:,.0f} steps/s), mean score {format_score(result.mean_score)}.\n"
        f"Saved {result.checkpoint}",
        output,
    )
