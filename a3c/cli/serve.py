"""Train on games that connect over WebSocket or HTTP, such as a browser game. With --play, only answer them."""

import argparse
import contextlib
import os
import queue
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from a3c.agent.loading import agent_from
from a3c.cli import train
from a3c.cli.console.fast_start import start_tensorflow
from a3c.cli.console.parser import Parser, count_parser
from a3c.cli.console.playing import chosen_run
from a3c.cli.console.terminal import result_stream
from a3c.launch.games import pulled_name
from a3c.launch.naming import default_name
from a3c.launch.run_paths import logs_of
from a3c.launch.run_spec import check_pulled
from a3c.settings.checking import SHARED
from a3c.settings.config import NOT_PULLED, Config
from a3c.settings.errors import ConfigError
from a3c.training.progress_display import ProgressDisplay
from a3c.training.trainer import Trainer
from trainer.system.output import print_message

if TYPE_CHECKING:
    from a3c.pull.session_collector import SessionCollector
    from game.pull.server import PullServer

_PLAY_SETTINGS = {"checkpoint_dir": Config.checkpoint_dir, "algorithm": None, "encoder": None}


def add_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="the run to train or to play; by default named after the game")
    add("--play", action="store_true", help="only answer, with a trained agent; by default the newest run's")
    add("--best", action="store_true", help="with --play: take the run's best checkpoint, not its newest")
    add("--greedy", action="store_true", help="with --play: take the likeliest action instead of sampling")
    add("--host", default="127.0.0.1", help="the address to listen on; any but loopback needs a token")
    add("--port", type=count_parser("port", 0, 65_535), default=8765, metavar="N", help="default 8765; 0 picks one")
    add("--token", help="a secret that games must send; or set A3C_TOKEN")
    add("--allow-origin", action="append", default=[], metavar="URL", help="a page that may connect; repeatable")
    add("--max-sessions", type=count_parser("max_sessions", 1, 4096), default=256, metavar="N", help="default 256")
    add("--idle-seconds", type=count_parser("idle_seconds", 1, 86_400), default=60, metavar="N", help="default 60")
    train.add_training_flags(parser, hidden=(*NOT_PULLED, "env", "threads", "sync_every"))
    parser.usage = "a3c serve [RUN] [--play] [--port N] [--allow-origin URL] [other settings]"


def run(options: argparse.Namespace) -> None:
    settings = train.read_options(options)
    _check_mode(options, settings)

    from game.pull.guard import Guard  # these import aiohttp and Gymnasium, which --help should not wait for
    from game.pull.server import PullServer

    guard = Guard(options.host, options.allow_origin, options.token or os.environ.get("A3C_TOKEN") or None)
    with contextlib.closing(PullServer(guard, options.port, options.max_sessions, options.idle_seconds)) as server:
        (_play if options.play else _train)(options, settings, server)


def _check_mode(options: argparse.Namespace, settings: dict[str, Any]) -> None:
    if options.play:
        flags = [name for name in ("fresh", "json") if getattr(options, name)]
        if unused := sorted(settings.keys() - _PLAY_SETTINGS.keys()) + flags:
            raise ConfigError(
                f"--play trains nothing, so it takes no {unused[0]}; the run goes first: serve RUN --play"
            )
        return
    if options.best or options.greedy:
        raise ConfigError("--best and --greedy go with --play")
    if options.run:
        if settings.get("name", options.run) != options.run:
            raise ConfigError(f"the run is named twice, as {options.run} and as {settings['name']}")
        settings["name"] = SHARED["name"].parse(options.run)


def _train(options: argparse.Namespace, settings: dict[str, Any], server: PullServer) -> None:
    from game.pull.declaration import Declaration

    check_pulled(settings, fresh=options.fresh)
    start_tensorflow(settings.get("device", Config.device))

    from a3c.pull.hosts import TrainingHost

    display = ProgressDisplay(sys.stderr if options.json else sys.stdout)

    trainers: queue.SimpleQueue[Trainer] = queue.SimpleQueue()

    def start_run(declared: Declaration) -> SessionCollector:
        own: dict[str, Any] = settings | {"env": pulled_name(declared.game)}
        own["name"] = own.get("name") or default_name(own)
        trainer = Trainer(
            observation_space=declared.observation_space,
            action_space=declared.action_space,
            fresh=options.fresh,
            on_update=display.update,
            **own,
        )
        trainers.put(trainer)
        return trainer._collector()

    with result_stream(alone=options.json) as output:
        host = TrainingHost(start_run)
        server.start(host)
        print_message(f"Waiting for a game at {server.url} (open it in a browser for the demo)", display.stream)
        try:
            train.train_and_report(trainers.get(), display, output, as_json=options.json)
        finally:
            host.ended = True


def _play(options: argparse.Namespace, settings: dict[str, Any], server: PullServer) -> None:

    snapshot = chosen_run(argparse.Namespace(**vars(options), **_PLAY_SETTINGS | settings))
    if snapshot.atari:
        raise ConfigError(f"{snapshot.path} plays Atari, which `display` shows; name a run to serve: serve RUN --play")
    start_tensorflow("cpu")

    from a3c.pull.hosts import PlayingHost

    agent, logs = agent_from(snapshot, None, settings.get("encoder")), logs_of(Path(snapshot.path or "").parent)
    server.start(PlayingHost(agent, greedy=options.greedy, logs=logs))
    print_message(f"Answering with {snapshot.path} at {server.url}", sys.stdout)
    while True:  # until a signal ends the process; there is nothing to save
        time.sleep(3600)
