"""Train on the trajectories that actors send through Redis. The same command again resumes the run."""

import argparse

from a3c.cli import train
from a3c.cli.console.parser import Parser


def add_arguments(parser: Parser) -> None:
    add_redis_flag(parser)
    train.add_training_flags(parser)
    parser.usage = "a3c learner --redis URL [--env ID] [--steps N] [--config FILE] [other settings]"


def add_redis_flag(parser: argparse.ArgumentParser) -> None:
    about = "as in redis://HOST:6379 or rediss://...; a password goes in it, or in A3C_REDIS_PASSWORD"
    parser.add_argument("--redis", required=True, metavar="URL", help=about)


def run(options: argparse.Namespace) -> None:
    train.run(options, redis=options.redis)
