"""The settings that a new run takes from the run whose weights it starts from."""

from pathlib import Path
from typing import Any

from a3c.algorithms import ALGORITHMS
from a3c.launch.checkpoint_lookup import find_snapshot, newest_snapshot
from a3c.launch.full_config import uses
from a3c.launch.games import is_pulled, make_interface, saved_env, wrapper_difference
from a3c.launch.plugins import find_algorithm, needs_naming, with_algorithm
from a3c.launch.resuming import NETWORK, differences, fixed_settings
from a3c.launch.snapshot import Snapshot
from a3c.settings.checking import SHARED
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from game.interface import Interface
from game.observations import MASK
from game.sources.files import is_file
from game.sources.lookup import EnvLike, find_env, identity
from trainer.errors import RunInputError

# The weights mean nothing if one of these changes.
_LAYERS = (*(name for name in NETWORK if name != "shared_encoder"), "frame_size", "frame_stack")


def find_source(given: dict[str, Any], *, fresh: bool) -> Snapshot | None:
    """What `init_from` names. Once the new run has learned, it stands in for that, which may be gone by then."""
    if not given.get("init_from"):
        return None
    folder = Path(given.get("checkpoint_dir", Config.checkpoint_dir)).expanduser()
    own = newest_snapshot(folder / given["name"]) if given.get("name") and not fresh else None
    if own and own.step:
        return own
    try:
        return find_snapshot(given["init_from"], folder, best=False)
    except RunInputError as error:
        raise RunInputError(f"init_from: {error}") from error


def source_algorithm(source: Snapshot) -> str:
    """For a user who names none."""
    if source.config.algorithm not in ALGORITHMS:
        raise ConfigError(f"{source.path} {needs_naming({'algorithm': source.config.algorithm})}")
    return source.config.algorithm


def with_source(chosen: dict[str, Any], env: EnvLike | None, *, fresh: bool) -> tuple[dict[str, Any], Snapshot | None]:
    """The user's settings, over those that come with `init_from`."""
    source = find_source(chosen, fresh=fresh)
    return (
        chosen if source is None else _inherited(source, chosen, chosen.get("env") if env is None else env) | chosen
    ), source


def _inherited(source: Snapshot, given: dict[str, Any], env: EnvLike | None) -> dict[str, Any]:
    """The source's game, algorithm and network, for what the user leaves open. `env` is the user's, if any."""
    algorithm = given.get("algorithm") or source_algorithm(source)
    if is_file(source.config.encoder) and "encoder" not in given:
        raise ConfigError(f"{source.path} {needs_naming({'encoder': source.config.encoder})}")
    entry, before = find_algorithm(algorithm), source.config
    settings: dict[str, Any] = {"algorithm": algorithm}
    names = [*_LAYERS, "normalize_rewards", *fixed_settings(entry)]
    if identity(algorithm) == identity(before.algorithm):
        before = with_algorithm(source, algorithm, entry).config
        names.append("shared_encoder")
    else:
        theirs = ALGORITHMS.get(before.algorithm)
        names = [name for name in names if (uses(theirs, name) if theirs else name in SHARED)]
    names = [name for name in names if uses(entry, name)]
    if env is None:
        settings["env"] = saved_env(source)
    name = before.env if env is None else env if isinstance(env, str) else find_env(env, {}).name
    if identity(name) == identity(before.env):
        names += ["action_mask", "env_kwargs", "observation_keys"]
        if "wrappers" not in given and (difference := wrapper_difference(before, ())):
            raise ConfigError(f"{source.path} {difference}")
    elif is_pulled(name):
        names.append("action_mask")
    return settings | {name: getattr(before, name) for name in names}


def check_source_fits(source: Snapshot, config: Config, interface: Interface) -> None:
    if changed := differences(source.config, config, _LAYERS):
        raise source_refusal(source, "; ".join(changed))
    before = make_interface((source.observation_space, source.action_space), source.config, atari=source.atari)
    if before.parts | {MASK: None} != interface.parts | {MASK: None}:
        raise source_refusal(
            source, f"the observation space was {source.observation_space}, now {interface.observation_space}"
        )


def source_refusal(source: Snapshot, difference: str) -> RunInputError:
    return RunInputError(f"cannot start from the weights of {source.path}: {difference}")
