"""What the commands that open a trained agent share: their flags, and opening the agent."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from a3c.agent.loading import agent_from, saved_game
from a3c.cli.console.fast_start import start_tensorflow, without_collecting
from a3c.cli.console.parser import count_parser
from a3c.cli.console.setting_flags import parse_wrappers
from a3c.launch.checkpoint_lookup import find_snapshot
from a3c.launch.plugins import named_again
from a3c.launch.snapshot import Snapshot
from a3c.settings.checking import SHARED
from a3c.settings.config import MAX_EPISODE_STEPS, Config
from game.sources.files import anchored, is_file
from game.sources.wrappers import read_wrappers
from trainer.system.output import quiet_start

if TYPE_CHECKING:
    from a3c.agent.agent import Agent

log = logging.getLogger("a3c")

_OWN_CODE = "algorithm", "encoder"


def add_run_arguments(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    add = parser.add_argument
    about = "a run's name, its folder or a file" + ("" if required else "; by default the newest run")
    add("run", nargs=None if required else "?", metavar="RUN", help=about)
    add("--best", action="store_true", help="take the run's best checkpoint, not its newest")
    add("--checkpoint-dir", default=Config.checkpoint_dir, metavar="DIR", help="where runs are looked for")
    for name in _OWN_CODE:
        add(f"--{name}", metavar="FILE:NAME", help=f"the {name} again, if the run has it from a file of yours")


def chosen_run(options: argparse.Namespace) -> Snapshot:
    """With the user's own algorithm, if it has one."""
    snapshot = find_snapshot(options.run, Path(options.checkpoint_dir), best=options.best)
    options.encoder = anchored(options.encoder)
    with quiet_start():  # that file is likely to import TensorFlow
        return named_again(snapshot, options.algorithm, options.encoder)


def add_playing_arguments(parser: argparse.ArgumentParser, episodes: int) -> None:
    add_run_arguments(parser)
    add = parser.add_argument
    add("--episodes", type=count_parser("episodes"), default=episodes, metavar="N", help=f"default {episodes}")
    add("--greedy", action="store_true", help="take the likeliest action instead of sampling")
    add("--seed", metavar="N", help="makes the episodes repeatable")
    add("--env", help="another environment, or the one that a checkpoint cannot rebuild")
    add("--opponent", metavar="RUN", help="in a game of several players: a run, or random, which is the default")
    add("--wrappers", nargs="+", metavar="NAME", help="the run's wrappers again, with their arguments")
    add(
        "--max-steps",
        type=count_parser("max_steps"),
        default=MAX_EPISODE_STEPS,
        metavar="N",
        help=f"cut an episode here; default {MAX_EPISODE_STEPS:,}",
    )


def open_agent(options: argparse.Namespace) -> tuple[Agent, Path]:
    """Returns the agent, whose `make_env` gives the chosen environment, and its file."""
    options.seed = None if options.seed is None else SHARED["seed"].parse(options.seed)

    snapshot = chosen_run(options)
    assert snapshot.path
    game = saved_game(snapshot, options.env, read_wrappers(parse_wrappers(options.wrappers)))
    with without_collecting():
        start_tensorflow("cpu")
        agent = agent_from(snapshot, game, options.encoder)
    protocol = f" ({game.protocol})" if game.protocol else ""
    env = options.env or snapshot.config.env
    log.info("%s, trained for %s steps, on %s%s", snapshot.path, f"{snapshot.step:,}", env, protocol)
    return agent, snapshot.path


def open_opponent(options: argparse.Namespace) -> Agent | str | None:
    if options.opponent in (None, "random"):
        return options.opponent
    snapshot = find_snapshot(options.opponent, Path(options.checkpoint_dir), best=False)
    own = {name: getattr(options, name) if is_file(getattr(snapshot.config, name)) else None for name in _OWN_CODE}
    return agent_from(named_again(snapshot, **own), None, own["encoder"])
