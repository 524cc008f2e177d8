"""Makes one Gymnasium environment, drawing if it can."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from game.errors import UnusableGameError
from game.sources.annotations import get_signature
from game.sources.files import from_module, import_named
from game.sources.seats import is_pettingzoo
from game.sources.validation import OLD_GYM

# Takes render=True or False, and returns a new environment, which may be a VectorEnv.
EnvFactory = Callable[[bool], Any]


def require_gymnasium(env: Any, rule: str) -> None:
    if not isinstance(env, gym.Env | VectorEnv) and not is_pettingzoo(env):
        cure = f"; derive its class from gymnasium.Env, or, {OLD_GYM}" if hasattr(env, "step") else ""
        raise UnusableGameError(f"{rule}, got {type(env).__module__}.{type(env).__name__}{cure}")


def make_from_function(function: Callable[..., Any], options: dict[str, Any], render: bool) -> gym.Env[Any, Any]:
    name = getattr(function, "__name__", "the function")
    try:
        get_signature(function).bind(**options)
    except TypeError as error:
        raise UnusableGameError(f"{name} does not fit env_kwargs {options}: {error}") from error
    with _blaming(name, options):
        env = function(**options)
    require_gymnasium(env, f"{name} must return a gymnasium.Env")
    return _drawing(env, function, partial(function, **options)) if render else env


def register(origin: str, name: str) -> None:
    """`origin` is empty, a module that registers the id, or module:function for a call that does."""
    module, _, function = origin.partition(":")
    if module:
        import_named(module, name)
    if function and name not in gym.registry:
        from_module(origin)()


def make_from_spec(module: str, spec: EnvSpec, options: dict[str, Any], render: bool) -> gym.Env[Any, Any]:
    register(module, spec.id)  # a worker process starts without it
    make = partial(gym.make, spec, disable_env_checker=True, **options)
    try:
        with _blaming(spec.id, options):
            env = make()
    except (gym.error.DependencyNotInstalled, ImportError) as error:
        raise UnusableGameError(f"{spec.id} needs a package that is missing: {error}") from error
    return _drawing(env, type(env.unwrapped), make) if render else env


def _drawing(env: Any, maker: Callable[..., Any], remake: Callable[..., Any]) -> gym.Env[Any, Any]:
    modes = getattr(env, "metadata", {}).get("render_modes")
    if modes and "rgb_array" not in modes:
        return env
    parameters = get_signature(maker).parameters
    passes_on = inspect.isclass(maker) or is_pettingzoo(env)
    takes_any = passes_on and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    if "render_mode" in parameters or (modes and takes_any):
        env.close()
        return remake(render_mode="rgb_array")
    if modes:
        env.unwrapped.render_mode = "rgb_array"
    return env


@contextlib.contextmanager
def _blaming(name: str, options: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, LookupError, AssertionError) as error:
        if not options:
            raise
        raise UnusableGameError(f"{name} failed with env_kwargs {options}: {error!r}") from error
