"""Builds the game that a run's settings describe, and seeds each thread's environments."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn, Protocol

import numpy as np
from gymnasium import spaces

from a3c.launch.sizing import emulator_threads
from a3c.launch.snapshot import Snapshot
from a3c.settings.config import Config
from game.errors import UnusableGameError
from game.interface import Interface
from game.source import Game
from game.sources.atari import AtariGame
from game.sources.gymnasium_game import GymnasiumGame
from game.sources.lookup import EnvLike, Found, find_env, identity, registered_id
from game.sources.probing import probe
from game.sources.wrappers import Wrapper, as_flag, identities, read_wrappers
from game.space_json import space_to_json
from game.state import GameState

Spaces = tuple[spaces.Space, spaces.Space]  # of observations and of actions


class HasSpaces(Protocol):
    @property
    def observation_space(self) -> spaces.Space: ...

    @property
    def action_space(self) -> spaces.Space: ...


def pulled_name(game: str = "") -> str:
    """The `env` of a run in pull mode."""
    return f"<pull {game}>" if game else "<pull>"


def is_pulled(env: str) -> bool:
    return env == "<pull>" or env.startswith("<pull ")


def no_environment(render: bool = False) -> NoReturn:
    raise UnusableGameError(
        "this agent's game calls it, so there is no environment to make; answer that game with `a3c serve RUN --play`, "
        "or pass an environment with the same spaces as --env (in Python, env=...)"
    )


def saved_env(snapshot: Snapshot) -> str:
    """A checkpoint's environment, if that can be made without importing anything."""
    name = snapshot.config.env
    if env := registered_id(name):
        return env
    if is_pulled(name):
        no_environment()
    example = "my_game.py:MyEnv" if name.startswith("<") else shlex.quote(name)
    if snapshot.config.wrappers:
        example += f" {as_flag(read_wrappers(snapshot.config.wrappers))}"
    raise UnusableGameError(
        f"this agent was trained on {name}, and a checkpoint never runs code by itself; "
        f"pass --env {example} (in Python, env=...)"
    )


def make_interface(seen: Spaces, config: Config, *, atari: bool) -> Interface:
    """The Atari emulator stacks its own frames."""
    frames = 1 if atari else config.frame_stack
    return Interface(*seen, frames=frames, keys=config.observation_keys, action_mask=config.action_mask)


def make_game(found: Found, config: Config, seen: Spaces | None = None) -> Game:
    """`seen` saves making an environment only to look at its spaces."""
    if found.atari is None:
        seen = seen or probe(found.factory, config.action_mask, config.observation_keys).spaces
        interface = make_interface(seen, config, atari=False)
        return GymnasiumGame(found.factory, interface, processes=config.env_processes, borrowed=found.borrowed)
    if config.action_mask:
        raise UnusableGameError(f"action_mask is on, but {found.name} gives none")
    if config.observation_keys:
        raise UnusableGameError(f"observation_keys picks parts of a Dict, and {found.name} has none")
    if config.env_processes:
        raise UnusableGameError("env_processes is for Python environments; Atari steps without the GIL")
    seeded = config.threads == 1  # a run of several threads does not repeat, whatever its games do
    size, frames, threads = config.frame_size, config.frame_stack, emulator_threads(config)
    return AtariGame(found.atari, config.env_kwargs, frame_size=size, frames=frames, seeded=seeded, threads=threads)


def game_for(env: EnvLike, config: Config, trained_on: HasSpaces, wrappers: Sequence[Wrapper] = ()) -> Game:
    """A game for a trained agent. The run's env_kwargs hold only for the environment that they were given to."""
    same = identity(find_env(env, {}).name) == identity(config.env)
    if same:
        require_wrappers(config, wrappers)
    config = replace(config, env_kwargs=config.env_kwargs if same else {}, env_processes=False)
    found = find_env(env, config.env_kwargs, wrappers)
    game = make_game(found, config)
    if difference := space_difference(trained_on, game.interface):
        raise UnusableGameError(f"an agent trained on {config.env} cannot play {found.name}: {difference}")
    return game


def require_wrappers(config: Config, named: Sequence[Wrapper]) -> None:
    if difference := wrapper_difference(config, named):
        raise UnusableGameError(f"this agent {difference}")


def wrapper_difference(config: Config, named: Sequence[Wrapper]) -> str | None:
    """The end of a message, unless the user has named the run's own wrappers."""
    stored = read_wrappers(config.wrappers)
    if identities(stored) == identities(named):
        return None
    if not stored:
        return "was trained without wrappers"
    cause = (
        "was trained with other wrappers"
        if named
        else "was trained with wrappers, and a checkpoint never runs code by itself"
    )
    return f"{cause}; pass {as_flag(stored)} (in Python, wrappers=...)"


def space_difference(before: HasSpaces, now: HasSpaces) -> str | None:
    """The bounds of an observation do not count, as no network reads them."""
    seen = [_comparable(space_to_json(side.observation_space), ("low", "high")) for side in (before, now)]
    if seen[0] != seen[1]:
        return f"the observation space was {before.observation_space}, now {now.observation_space}"
    if _comparable(space_to_json(before.action_space), ()) != _comparable(space_to_json(now.action_space), ()):
        return f"the action space was {before.action_space}, now {now.action_space}"
    return None


def _comparable(described: Any, ignored: tuple[str, ...]) -> Any:
    if isinstance(described, dict):
        own = (*ignored, "dtype") if described["type"] == "Discrete" else ignored  # which is not always stored
        return {key: _comparable(value, ignored) for key, value in described.items() if key not in own}
    return [_comparable(member, ignored) for member in described] if isinstance(described, list) else described


def thread_seeds(config: Config, step: int) -> list[int]:
    """One for each thread of each worker, so far apart that no two environments share one. A resume gets new ones."""
    assert config.threads
    first = int(np.random.default_rng([config.seed or 0, step]).integers(2**30))
    return [first + index * config.envs_per_thread for index in range(config.threads * (config.workers or 1))]


def open_game_states(game: Game, config: Config, seeds: Sequence[int], limit: int | None = None) -> list[GameState]:
    return [GameState(game, config.envs_per_thread, seed, limit) for seed in seeds]
