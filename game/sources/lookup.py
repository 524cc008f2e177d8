"""Finds the environment that a user means: an id, `module:Id`, `file.py:Name`, a function or the thing itself."""

import contextlib
import difflib
import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import ale_py
import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from game.errors import UnusableGameError
from game.sources.atari import is_atari
from game.sources.external import kept_open
from game.sources.factory import EnvFactory, make_from_function, make_from_spec, register, require_gymnasium
from game.sources.files import from_file, is_file
from game.sources.seats import is_pettingzoo, seated
from game.sources.wrappers import Wrapper, with_wrappers

gym.register_envs(ale_py)

EnvLike = str | gym.Env[Any, Any] | VectorEnv | Callable[..., gym.Env[Any, Any] | VectorEnv]


@dataclass(frozen=True)
class Found:
    name: str  # what to pass as `env` to get it again, or <a function's name> where nothing will
    factory: EnvFactory
    atari: EnvSpec | None = None
    file: Path | None = None  # where a class or function is defined
    maker: Callable[..., Any] | None = None  # that class or function
    borrowed: bool = False  # it is the user's own instance, so there is only one
    wrappers: Sequence[Wrapper] = ()  # which `factory` applies


def find_env(env: EnvLike, options: dict[str, Any], wrappers: Sequence[Wrapper] = ()) -> Found:
    """Imports the modules or runs the files that `env` and `wrappers` name, so they must come from the user."""
    found = _find(env, options)
    # The fast emulator cannot be wrapped, so an Atari id then stands for what `gymnasium.make` gives.
    factory = partial(_seated, with_wrappers(found.factory, wrappers))
    return replace(found, factory=factory, atari=None if wrappers else found.atari, wrappers=wrappers)


def _seated(factory: EnvFactory, render: bool) -> Any:
    return seated(factory(render))


def _find(env: EnvLike, options: dict[str, Any]) -> Found:
    if isinstance(env, gym.Env | VectorEnv) or is_pettingzoo(env):
        if options:
            raise UnusableGameError("env_kwargs are for making an environment, and this one is made already")
        return Found(f"<{type(getattr(env, 'unwrapped', env)).__name__}>", partial(kept_open, env), borrowed=True)
    if callable(env):
        name = _name_of(env)
        file = None if name.startswith("<") else Path(name.rpartition(":")[0]).resolve()
        return Found(name, partial(make_from_function, env, options), file=file, maker=env)
    if not isinstance(env, str):
        require_gymnasium(
            env, "env must be an id, a Gymnasium environment, or a function that returns a new environment"
        )
    if env.startswith(("<pull>", "<pull ")):
        raise UnusableGameError(f"{env} stands for a game that calls us; train on it with `a3c serve`, or a session")
    if env.startswith("<"):
        raise UnusableGameError(f"{env} stands for a Python function or object; pass it again, or as my_game.py:MyEnv")
    origin, _, name = env.rpartition(":")
    if is_file(env):
        maker, path = from_file(env), Path(origin).expanduser().resolve()
        factory = partial(_call_from_file, f"{path}:{name}", options)
        return Found(f"{os.path.normpath(origin)}:{name}", factory, file=path, maker=maker)
    register(origin, name)
    if name not in gym.registry and (function := _maker_in(origin, name)):
        return Found(env, partial(make_from_function, function, options), maker=function)
    if name not in gym.registry:
        raise UnusableGameError(
            f"there is no environment {name!r}{_registering_call(origin, name) or _suggestion(name)}"
        )
    spec = gym.registry[name]
    return Found(env, partial(make_from_spec, origin, spec, options), spec if is_atari(spec) else None)


def registered_id(name: str) -> str | None:
    """The id under which `name` can be made without importing or running anything, if there is one."""
    origin, _, last = name.rpartition(":")
    known = not origin.endswith(".py") and (last in gym.registry or _in_pettingzoo(last))
    return last if known else None


def _in_pettingzoo(name: str) -> bool:
    if "/" not in name or not importlib.util.find_spec("pettingzoo"):
        return False
    return name in getattr(importlib.import_module("pettingzoo"), "aec_registry", ())


def _maker_in(origin: str, name: str) -> Callable[..., Any] | None:
    """One of PettingZoo's own games, a module's class or function, or a module whose `env` is one."""
    if _in_pettingzoo(name):
        return partial(importlib.import_module("pettingzoo").make, "aec", name)
    found = getattr(sys.modules.get(origin), name, None)
    found = getattr(found, "env", None) if inspect.ismodule(found) else found
    return found if callable(found) else None


def identity(name: str) -> str:
    """`name` without the folder of its file, which changes with the working directory."""
    origin, _, last = name.rpartition(":")
    if origin.endswith(".py"):
        return f"{Path(origin).name}:{last}"
    plain = origin and last in ("env", "raw_env", "parallel_env")  # every game of PettingZoo has these names
    return origin.rpartition(".")[2] if plain else last


def _name_of(function: Callable[..., Any]) -> str:
    name = getattr(function, "__qualname__", type(function).__name__)
    file = getattr(inspect.getmodule(function), "__file__", None)
    if file and file.endswith(".py") and name.isidentifier() and hasattr(function, "__qualname__"):
        path = Path(file).resolve()
        return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{name}"
    return f"<{name.rpartition('.')[2].strip('<>')}>"


def _registering_call(module: str, name: str) -> str:
    """Some packages register their games only when asked."""
    for origin in (module, f"{module}.gym") if module and ":" not in module else ():
        with contextlib.suppress(ImportError):
            if callable(getattr(importlib.import_module(origin), "register_envs", None)):
                return f"; {module} registers its games through a call, so write {origin}:register_envs:{name}"
    return ""


def _suggestion(name: str) -> str:
    def stem(env_id: str) -> str:
        bare = re.sub(r"(no_?frameskip|deterministic)?(-v\d+)?$", "", env_id.lower().rpartition("/")[2])
        return re.sub(r"[^a-z0-9]", "", bare)

    ids: dict[str, list[str]] = {}
    for spec in sorted(gym.registry.values(), key=lambda spec: (bool(spec.namespace), -(spec.version or 0))):
        known = ids.setdefault(stem(spec.id), [])
        if spec.id.endswith(("NoFrameskip-v4", "-v5")) if is_atari(spec) else not known:
            known.append(spec.id)
    wanted = stem(name)
    # The same letters in another order are a likelier slip than difflib takes them for.
    matches = [known for known in ids if known == wanted] or [k for k in ids if sorted(k) == sorted(wanted)]
    matches = matches or difflib.get_close_matches(wanted, ids, n=1)
    if matches and ids[matches[0]]:
        return f"; did you mean {' or '.join(ids[matches[0]])}?"
    return "; pass a Gymnasium id such as CartPole-v1, module:Id or my_game.py:MyEnv"


def _call_from_file(target: str, options: dict[str, Any], render: bool) -> gym.Env[Any, Any]:
    return make_from_function(from_file(target), options, render)
