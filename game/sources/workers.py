"""The worker processes of `env_processes`, each of which steps one environment."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, AutoresetMode

from game.errors import BadStepError, UnusableGameError, WorkerLostError
from game.sources.annotations import prepare_for_pickling

_WARNINGS_LOCK = threading.Lock()  # catch_warnings is not safe in two threads at once
_MISSING_GUARD_STATUS = 78  # a worker's exit status when the main script, which it imports, creates a trainer
_EXIT_TIMEOUT_SECONDS = 5


class EnvWorkerPool(AsyncVectorEnv):
    """Raises `WorkerLostError` when a worker has died."""

    def __init__(self, make_env: Callable[[], Any], count: int, spaces_env: gym.Env[Any, Any]) -> None:
        """`spaces_env` has the spaces of `make_env`'s result, so that no environment is created in this process."""
        factory = partial(_make_worker_env, make_env, spaces_env, os.getpid())
        prepare_for_pickling(factory)
        try:
            with _detect_lost_worker():  # spawned, as a fork of a process with TensorFlow's threads can deadlock
                super().__init__([factory] * count, context="spawn", autoreset_mode=AutoresetMode.SAME_STEP)
        except WorkerLostError:
            self.processes[0].join(_EXIT_TIMEOUT_SECONDS)
            guard_is_missing = self.processes[0].exitcode == _MISSING_GUARD_STATUS
            self.close()
            if guard_is_missing:
                raise UnusableGameError(
                    f"with env_processes, each worker process imports {sys.argv[0]}, which creates a trainer at import "
                    'time; move that code under `if __name__ == "__main__":`'
                ) from None
            raise

    def reset(self, **options: Any) -> Any:
        with _detect_lost_worker():
            return super().reset(**options)

    def step(self, actions: Any) -> Any:
        with _detect_lost_worker():
            return super().step(actions)

    def close(self, **options: Any) -> None:
        if self.closed:
            return
        try:
            with (
                _WARNINGS_LOCK,
                warnings.catch_warnings(action="ignore"),
                contextlib.suppress(OSError, EOFError, AttributeError),  # if a worker has died
            ):
                super().close(timeout=0)
        finally:
            for process in self.processes:
                process.kill()
            self.closed = True


def exit_if_importing_main_script() -> None:
    """Ends a worker whose import of an unguarded main script has reached a trainer. The pool reports the cause."""
    process = multiprocessing.current_process()
    if getattr(process, "_inheriting", False) and EnvWorkerPool.__name__ in process.name:
        os._exit(_MISSING_GUARD_STATUS)


def _make_worker_env(make_env: Callable[[], Any], spaces_env: gym.Env[Any, Any], trainer_pid: int) -> Any:
    if os.getpid() == trainer_pid:  # Gymnasium only reads the spaces
        return spaces_env
    for name in {"SIGINT", "SIGHUP"} & vars(signal).keys():  # these reach workers too, but the trainer ends them
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    multiprocessing.current_process().daemon = False  # lets the environment start processes; the trainer's flag stays
    return _ErrorsAsText(make_env())


@contextlib.contextmanager
def _detect_lost_worker() -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError) as error:
        raise WorkerLostError("an environment's worker process has died") from error


class _ErrorsAsText(gym.Wrapper[Any, Any, Any, Any]):
    """Sends an error as text, because not every exception can be rebuilt in another process."""

    def reset(self, **options: Any) -> Any:
        return self._call_env(partial(self.env.reset, **options))

    def step(self, action: Any) -> Any:
        return self._call_env(partial(self.env.step, action))

    def _call_env(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except BadStepError:
            raise
        except Exception as error:
            portable_error = RuntimeError(f"{type(error).__name__}: {error}")
            portable_error.add_note(f"In the worker process:\n{traceback.format_exc()}")
            raise portable_error from None
