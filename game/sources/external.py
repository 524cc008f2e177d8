"""An environment that the user has made. It stays open, and stays on the user's thread."""

import contextlib
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from game.observations import Observation
from game.source import BatchedEnv, Step
from game.sources.seats import Seat, is_pettingzoo


class _KeptOpen(gym.Wrapper[Any, Any, Any, Any]):
    def reset(self, **options: Any) -> Any:
        return self.env.reset(**options)

    def close(self) -> None:
        pass


class _VectorKeptOpen(VectorWrapper):
    def close(self, **options: Any) -> None:
        pass


class _SeatKeptOpen(Seat):
    def close(self) -> None:
        pass


def kept_open(env: Any, render: bool) -> Any:
    if is_pettingzoo(env):
        return _SeatKeptOpen(env)
    return _VectorKeptOpen(env) if isinstance(env, VectorEnv) else _KeptOpen(env)


class CallerThreadExecutor:
    """Lets an actor thread have its calls made by the thread that waits for it."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()

    def lend(self, source: BatchedEnv) -> BatchedEnv:
        return _Lent(source, self)

    def call(self, function: Callable[[], Any]) -> Any:
        future: Future[Any] = Future()
        self._calls.put((function, future))
        return future.result()

    def serve(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with contextlib.suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                function, future = self._calls.get(timeout=left)
                try:
                    future.set_result(function())
                except BaseException as error:
                    future.set_exception(error)


class _Lent:
    def __init__(self, source: BatchedEnv, home: CallerThreadExecutor) -> None:
        self._source, self._call = source, home.call

    def wait_until_ready(self) -> None:
        self._call(self._source.wait_until_ready)

    def observe(self) -> Observation:
        return self._call(self._source.observe)

    def step(self, samples: np.ndarray) -> Step:
        return self._call(partial(self._source.step, samples))

    def close(self) -> None:
        self._call(self._source.close)
