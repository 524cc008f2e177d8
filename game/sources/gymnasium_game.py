"""Any Gymnasium environment. Each copy is made, stepped and closed on one thread, as OpenGL and the like need."""

import contextlib
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from game.errors import UnusableGameError
from game.interface import Interface
from game.observations import Observation
from game.source import BatchedEnv, Step
from game.sources import copies
from game.sources.external import CallerThreadExecutor
from game.sources.factory import EnvFactory
from game.sources.matches import Matches, Opponents
from game.sources.vector import FirstCopy, VectorSource


class GymnasiumGame:
    protocol = ""

    def __init__(
        self, factory: EnvFactory, interface: Interface, *, processes: bool = False, borrowed: bool = False
    ) -> None:
        """A `borrowed` environment is the user's own instance, which is stepped by the thread that calls `idle`."""
        self.interface = interface
        self._factory, self._processes = factory, processes
        self._home = CallerThreadExecutor() if borrowed else None
        self._lock = threading.Lock()  # a game's libraries may not start or end in two threads at once
        self._in_use: set[int] = set()
        self.opponents: Callable[[int], Opponents] | None = None  # for a game of several players; it takes a seed

    def open(self, count: int, seed: int, limit: int | None = None) -> BatchedEnv:
        if self._processes:
            return copies.in_workers(partial(self._factory, False), count, self.interface, seed, limit)
        source = _OnOwnThread(self, count, seed, limit)
        return self._home.lend(source) if self._home else source

    def idle(self, seconds: float) -> None:
        (self._home.serve if self._home else time.sleep)(seconds)

    def make_env(self, render: bool) -> gym.Env[Any, Any]:
        with self._lock:
            env = self._make(render)
        return FirstCopy(env, self.interface) if isinstance(env, VectorEnv) else env

    def check_out(self) -> Any:
        """A new environment, to train on."""
        with self._lock:
            env = self._make(False)
            if id(env.unwrapped) in self._in_use:
                raise UnusableGameError(
                    "the environment function must return a new environment on each call; to train on one that "
                    "exists already, pass that itself"
                )
            self._in_use.add(id(env.unwrapped))
        return env

    def hand_back(self, env: Any) -> None:
        with self._lock:
            self._in_use.discard(id(env.unwrapped))
            env.close()

    def _make(self, render: bool) -> Any:
        try:
            return self._factory(render)
        except Exception as error:
            if not self._in_use:
                raise
            raise UnusableGameError(
                f"a further copy of the environment cannot be made ({type(error).__name__}: {error}). If the game "
                "allows only one, pass --threads 1 --envs-per-thread 1 and no --eval-every, or in Python the "
                "environment itself; if it allows one in each process, pass --env-processes"
            ) from error


class _OnOwnThread:
    """Makes its environments only once the thread that will step them asks."""

    def __init__(self, game: GymnasiumGame, count: int, seed: int, limit: int | None) -> None:
        self._game, self._count, self._seed, self._limit = game, count, seed, limit
        self._envs: list[Any] = []

    def wait_until_ready(self) -> None:
        if self._envs:
            return
        game, envs = self._game, self._envs
        envs.append(game.check_out())
        self._source: BatchedEnv
        if isinstance(envs[0], VectorEnv):
            self._source = VectorSource(envs[0], self._count, game.interface, self._seed)
            return
        while len(envs) < self._count:
            envs.append(game.check_out())
        if game.opponents:
            seats = [env.unwrapped for env in envs]
            self._source = Matches(seats, game.interface, self._seed, game.opponents(self._seed))
        else:
            self._source = copies.in_this_process(envs, game.interface, self._seed, self._limit)

    def observe(self) -> Observation:
        self.wait_until_ready()
        return self._source.observe()

    def step(self, samples: np.ndarray) -> Step:
        return self._source.step(samples)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:  # all of them, even if one fails
            while self._envs:
                stack.callback(self._game.hand_back, self._envs.pop())
