"""Turns a checkpoint into an agent."""

from __future__ import annotations  # so that inspect.signature works despite the TYPE_CHECKING imports

import dataclasses
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from a3c.launch.checkpoint_lookup import find_snapshot
from a3c.launch.games import game_for, make_interface, saved_env
from a3c.launch.plugins import named_again
from a3c.launch.snapshot import Snapshot
from a3c.settings.config import Config
from game.source import Game
from game.sources.files import anchored
from game.sources.lookup import EnvLike
from game.sources.wrappers import Wrapper, read_wrappers
from trainer.compute.device_selection import choose_agent_device
from trainer.compute.variables import find_shape_mismatch
from trainer.errors import RunInputError

if TYPE_CHECKING:
    from a3c.agent.agent import Agent


def load_agent(
    run: str | os.PathLike[str],
    *,
    env: EnvLike | None = None,
    algorithm: str | None = None,
    encoder: Any = None,
    wrappers: Any = None,
) -> Agent:
    """`run` is a checkpoint file, a run's folder, its name under ./checkpoints, or "pretrained".

    A checkpoint never runs code. So pass `env` if `make_env` should give an environment that has no registered
    id, `wrappers` if it was trained with any, and `algorithm` or `encoder` if it was trained with one of your own.
    """
    encoder = anchored(encoder)
    snapshot = named_again(find_snapshot(run, Path(Config.checkpoint_dir), best=False), algorithm, encoder)
    named = read_wrappers(wrappers)
    return agent_from(snapshot, None if env is None else saved_game(snapshot, env, named), encoder, named)


def saved_game(snapshot: Snapshot, env: EnvLike | None, wrappers: Sequence[Wrapper] = ()) -> Game:
    """The user's `env`, or else the checkpoint's own."""
    return game_for(saved_env(snapshot) if env is None else env, snapshot.config, snapshot, wrappers)


def agent_from(snapshot: Snapshot, game: Game | None, encoder: Any = None, wrappers: Sequence[Wrapper] = ()) -> Agent:
    """`snapshot` has passed `named_again`."""
    device = choose_agent_device()  # first, as it starts TensorFlow quietly

    from a3c.acting.model import find_encoder, make_model
    from a3c.agent.agent import Agent  # these import TensorFlow, which bad input should not have to wait for

    interface = make_interface(
        (snapshot.observation_space, snapshot.action_space), snapshot.config, atari=snapshot.atari
    )
    # One observation at a time is no work for a GPU, which a trainer may be using.
    config = dataclasses.replace(snapshot.config, device="cpu", xla=None, mixed_precision=False)
    model = make_model(config, interface, device, find_encoder(encoder, snapshot))
    weights = {name: array for name, array in snapshot.network.items() if not name.startswith("target/")}
    if difference := find_shape_mismatch(model.factory.build().variables, weights):
        raise RunInputError(f"the network does not fit {snapshot.path}: {difference}")
    return Agent(model, snapshot, functools.cache(lambda: game or saved_game(snapshot, None, wrappers)), wrappers)
