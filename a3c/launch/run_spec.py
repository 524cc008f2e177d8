"""Everything about a run that can be settled, or refused, before TensorFlow is imported."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gymnasium.spaces import Discrete, Space

from a3c.algorithms import ALGORITHMS
from a3c.launch.checkpoint_lookup import newest_snapshot
from a3c.launch.fine_tuning import check_source_fits, find_source, source_algorithm, with_source
from a3c.launch.games import Spaces, is_pulled, make_game, no_environment, pulled_name
from a3c.launch.players import with_players
from a3c.launch.plugins import find_algorithm
from a3c.launch.resolving import resolve
from a3c.launch.resuming import check_spaces, reconcile, with_same_code
from a3c.launch.run_paths import refuse_if_renamed
from a3c.launch.sizing import fit_size, fixed_by_game
from a3c.launch.snapshot import Origin, Snapshot
from a3c.launch.validation import check_route_settings, checked_algorithm, warn_of_ignored
from a3c.presets import select_variants
from a3c.settings.config import DEFAULT_ENV, NOT_PULLED, Config
from a3c.settings.errors import ConfigError
from game.interface import Interface
from game.source import Game
from game.sources.lookup import EnvLike, Found, find_env, registered_id
from game.sources.probing import Probe, probe
from game.sources.wrappers import Wrapper, read_wrappers
from trainer.errors import RunInputError
from trainer.storage.checkpoint_store import CheckpointStore
from trainer.storage.run_folders import RunFolders
from trainer.system.extras import require_extra

if TYPE_CHECKING:
    from trainer.transport.redis_channel import RedisChannel

log = logging.getLogger("a3c")

_PULLED_QUEUE = 128  # trajectories. Sessions that play in step also deliver together


@dataclass(frozen=True)
class RunSpec:
    config: Config
    given: list[str]  # the settings that the user chose, or that came with `init_from`
    found: Found
    game: Game
    folders: RunFolders
    fresh: bool
    origin: Origin
    earlier: Snapshot | None  # what to resume from
    source: Snapshot | None  # or else, whose weights to start from
    files: list[Path]  # the run's checkpoints when `earlier` was read
    has_learner: bool  # actors send trajectories, not gradients
    channel: RedisChannel | None  # to actors in other processes

    @property
    def pulled(self) -> bool:
        """Whether its games call us."""
        return is_pulled(self.config.env)


class Settled(NamedTuple):
    config: Config
    found: Found
    game: Game
    origin: Origin
    has_learner: bool
    given: dict[str, Any]  # with what the game itself decides
    notes: Sequence[str]  # on the game, for the user


def make_run_spec(
    env: EnvLike | None,
    chosen: dict[str, Any],
    *,
    fresh: bool,
    redis: str | None = None,
    declared: Spaces | None = None,
    wrappers: Sequence[Wrapper] | None = None,
) -> RunSpec:
    """`chosen` holds checked settings. In pull mode the spaces are `declared`, and there is no `env`.

    `wrappers` are those that the setting describes, where they were passed as Python objects.
    """
    if pulled := declared is not None:
        if redis is not None:
            raise ConfigError("a trainer with declared spaces learns from its sessions, so it takes no redis")
        chosen = chosen if env is None else chosen | {"env": str(env)}
        _check_pulled_settings(chosen)
        env = chosen.get("env", pulled_name())
    given, source = with_source(chosen, env, fresh=fresh)
    settled = settle(env, given, redis=redis is not None, declared=declared, wrappers=wrappers)
    config, found, game, origin, has_learner, given, notes = settled
    for note in notes:
        log.warning("%s", note)
    warn_of_ignored(config, chosen, pulled=pulled)
    assert config.name
    folders = RunFolders(config.name, Path(config.checkpoint_dir), Path(config.log_dir))
    with folders.claim():
        files, earlier = CheckpointStore(folders.checkpoints).paths(), None if fresh else _earlier(folders)
        if not (earlier or fresh):
            refuse_if_renamed(folders)
    if earlier:
        try:
            earlier = with_same_code(earlier, config)
            resumed = reconcile(config, given, origin, earlier)
            spaces = game.interface.observation_space, game.interface.action_space
            same_game = game if resumed == config else make_game(found, resumed, spaces)
            check_spaces(same_game.interface, earlier)
            if resumed != config:
                config = _fitted(resumed, same_game.interface, given, redis=redis is not None, has_learner=has_learner)
                game = same_game
        except RunInputError:
            if earlier.step:
                raise
            earlier = None  # it learned nothing, and must not stand in the way of the mended command
    if earlier and earlier.step:
        source = None
    elif source:
        earlier = None
        check_source_fits(source, config, game.interface)
    channel = None if redis is None else _free_channel(redis, folders.name)
    return RunSpec(
        config, sorted(given), found, game, folders, fresh, origin, earlier, source, files, has_learner, channel
    )


def settle(
    env: EnvLike | None,
    given: dict[str, Any],
    *,
    redis: bool = False,
    declared: Spaces | None = None,
    wrappers: Sequence[Wrapper] | None = None,
) -> Settled:
    """What follows from the settings and the game alone. It touches no run's folders."""
    entry = find_algorithm(given.get("algorithm", Config.algorithm))  # first: a game may change the working directory
    seen: Probe | None
    if declared is not None:
        found, seen = Found(str(env), no_environment), _declared(declared)
    else:
        env = given.get("env", DEFAULT_ENV) if env is None else env
        found = find_env(env, given.get("env_kwargs", {}), wrappers or read_wrappers(given.get("wrappers")))
        # A game that gets processes of its own is not stepped here, where it could take the trainer down.
        asked = given.get("action_mask", False), given.get("observation_keys", ())
        seen = None if found.atari else probe(found.factory, *asked, tries=not given.get("env_processes"))
        given = given | fixed_by_game(given, seen and seen.copies, borrowed=found.borrowed)
    given, seen = with_players(given, seen, redis=redis)
    spaces = seen.spaces if seen else None
    bare = spaces and Interface(*spaces, keys=given.get("observation_keys", ()))
    kind = "atari" if bare is None else "image" if bare.has_images else "vector"
    origin = Origin(str(found.file or ""), seen.description if seen and registered_id(found.name) is None else "")
    config = resolve(given | {"env": found.name}, kind, entry, select_variants(bare, given) if bare else ())
    game = make_game(found, config, spaces)
    if declared is not None and config.queue_size is None:
        config = replace(config, queue_size=max(config.trajectories_in_queue, _PULLED_QUEUE))
    has_learner = declared is not None or redis or entry.sends == "trajectories"
    config = _fitted(config, game.interface, given, redis=redis, has_learner=has_learner)
    return Settled(config, found, game, origin, has_learner, given, seen.notes if seen else ())


def _fitted(config: Config, interface: Interface, given: dict[str, Any], *, redis: bool, has_learner: bool) -> Config:
    route = "in pull mode" if is_pulled(config.env) else "over Redis" if redis else "with Ray" if config.ray else None
    algorithm = checked_algorithm(config, interface, route)
    check_route_settings(config, given, has_learner=has_learner, redis=redis)
    return fit_size(config, interface, algorithm, given, has_learner=has_learner)


def _check_pulled_settings(given: dict[str, Any]) -> None:
    if not is_pulled(given.get("env", pulled_name())):
        raise ConfigError(f"in pull mode the game calls us, so there is no env; got {given['env']}")
    for name in NOT_PULLED:
        if given.get(name):
            raise ConfigError(f"{name} needs an environment that we step, and in pull mode the game calls us")
    if given.get("sync_every", 1) != 1:
        raise ConfigError("sync_every does nothing in pull mode, where sessions always get the newest weights")


def check_pulled(given: dict[str, Any], *, fresh: bool) -> None:
    """What can be refused before the spaces are known. The user's algorithm may need spaces of any kind."""
    _check_pulled_settings(given)
    if "algorithm" not in given and (source := find_source(given, fresh=fresh)):
        given = given | {"algorithm": source_algorithm(source)}
    entry = find_algorithm(name := given.get("algorithm", Config.algorithm))
    config = resolve(given | {"env": pulled_name()}, "vector", entry)
    if name in ALGORITHMS:
        checked_algorithm(config, Interface(Discrete(2), Discrete(2)), "in pull mode")


def _declared(declared: Any) -> Probe:
    for name, space in zip(("observation_space", "action_space"), declared, strict=True):
        if not isinstance(space, Space):
            raise ConfigError(f"{name} must be a Gymnasium space, got {space!r}")
    return Probe(declared, "")


def _free_channel(url: str, name: str) -> RedisChannel:
    require_extra("redis")
    from trainer.transport.redis_channel import RedisChannel
    from trainer.transport.redis_server import RedisServer

    channel = RedisChannel(RedisServer(url), name)
    channel.wait_until_free()
    return channel


def _earlier(folders: RunFolders) -> Snapshot | None:
    try:
        return newest_snapshot(folders.checkpoints)
    except RunInputError as error:
        raise RunInputError(f"cannot resume {folders.name!r}: {error}") from error
