"""Joins a Ray cluster, or starts one that keeps to this machine."""

import contextlib
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from urllib.parse import urlsplit

from trainer.errors import RunInputError
from trainer.system.cores import usable_cores
from trainer.system.extras import require_extra

log = logging.getLogger("a3c")

LOCAL = "local"
_REACH_SECONDS = 5
_STORE_BYTES = 2**30  # Ray would reserve 30% of the memory, and only a few messages are ever in flight

Variables = dict[str, str | None]  # of the environment; None is unset


def check_cluster(address: str) -> None:
    """Ray itself would try a wrong address for minutes."""
    require_extra("ray")
    if address in (LOCAL, "auto"):
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
    except ValueError:
        raise RunInputError(f"ray must be local, auto or HOST:PORT, got {address!r}") from None
    try:
        socket.create_connection((parts.hostname, parts.port), _REACH_SECONDS).close()
    except OSError as error:
        raise RunInputError(f"cannot reach Ray at {address}: {error}") from error


def starts_here(address: str) -> bool:
    """Whether `joined_cluster` would start Ray, so that the workers are sure to see this machine's files."""
    import ray

    return address == LOCAL and not ray.is_initialized()


@contextlib.contextmanager
def joined_cluster(address: str, workers: int) -> Iterator[Variables]:
    """Yields the variables that a worker must set, to undo ours. A program that has joined Ray keeps its cluster."""
    import ray

    if ray.is_initialized():
        yield {}
        return
    local = address == LOCAL
    if local and os.environ.get("RAY_AUTH_MODE", "token").lower() != "token":
        log.warning("RAY_AUTH_MODE turns Ray's authentication off, so anyone on this machine can run code in it")
    options = (
        {"num_cpus": max(usable_cores(), workers), "num_gpus": 0, "object_store_memory": _STORE_BYTES} if local else {}
    )
    try:
        with _keeping_sigterm(), contextlib.ExitStack() as starting:
            variables = starting.enter_context(_kept_to_this_machine()) if local else {}
            try:
                ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR, **options)
            except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                raise RunInputError(f"cannot use Ray at {address}: {error}") from error
        yield variables
    finally:
        ray.shutdown()


def set_variables(variables: Variables) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextlib.contextmanager
def _kept_to_this_machine() -> Iterator[Variables]:
    """For the processes that Ray starts meanwhile. Yields the variables as they were."""
    from ray._private import ray_constants

    variables = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this means loopback only
        "RAY_USAGE_STATS_ENABLED": "0",
        # Even so, Ray asks the cloud providers' metadata addresses where it runs. Under a proxy that is no address,
        # those requests fail before they open a socket.
        "http_proxy": "none://",
        "no_proxy": "localhost,127.0.0.1",
        "PYTHONPATH": os.pathsep.join(entry or os.curdir for entry in sys.path),  # workers import what we can
    }
    before, was_open = {name: os.environ.get(name) for name in variables}, ray_constants.ENABLE_RAY_CLUSTER
    os.environ.update(variables)
    ray_constants.ENABLE_RAY_CLUSTER = False  # this process read the variable as it imported Ray
    try:
        yield before
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = was_open
        set_variables(before)


@contextlib.contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Ray's own handler would end the process without saving."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
