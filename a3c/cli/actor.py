"""Play for a learner, whose settings and weights come through Redis. It ends when the run does."""

import argparse

from a3c.cli.console.fast_start import start_tensorflow
from a3c.cli.console.setting_flags import parse_wrappers
from a3c.cli.learner import add_redis_flag
from a3c.settings.checking import SHARED
from trainer.system.extras import require_extra
from trainer.system.signals import on_stop_signals

_OWN_SETTINGS = {
    "name": "the run's name; by default the only run on that Redis",
    "env": "this machine's copy of an environment that has no registered id",
    "algorithm": "this machine's copy of an algorithm that the run has from a file",
    "encoder": "likewise, of an encoder",
    "threads": "actor threads; by default the learner's --threads, or else they follow the cores",
    "device": "cpu (the default), gpu or gpu:N",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_redis_flag(parser)
    for name, about in _OWN_SETTINGS.items():
        parser.add_argument(f"--{name}", help=about)
    parser.add_argument("--wrappers", nargs="+", metavar="NAME", help="the run's wrappers again, with their arguments")


def run(options: argparse.Namespace) -> None:
    settings = {
        name: SHARED[name].parse(text) for name in _OWN_SETTINGS if (text := getattr(options, name)) is not None
    }
    require_extra("redis")

    from a3c.remote.redis_actor import RedisActor

    actor = RedisActor(options.redis, settings | {"wrappers": parse_wrappers(options.wrappers)}, start_tensorflow)
    with on_stop_signals(actor.stop):
        actor.run()
