"""CartPole with each role in a network namespace of its own. It needs Linux, root and iproute2."""

import contextlib
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.commands import command, watch
from benchmarks.distributed.routes import a3c, background

_NETWORK = "10.77.0"  # seen only inside the namespaces, which have no way out


def over_redis(flags: str) -> dict[str, Any]:
    password = secrets.token_hex(16)
    with _hosts(4) as (server, learner, first, second), mock.patch.dict(os.environ, A3C_REDIS_PASSWORD=password):
        reach = f"--redis redis://{_NETWORK}.1:6379 --name hosts"
        with (
            background([*server, "redis-server", "--bind", f"{_NETWORK}.1", "--save", "", "--requirepass", password]),
            background([*first, *a3c(f"actor {reach} --threads 1")]),
            background([*second, *a3c(f"actor {reach} --threads 1")]),
        ):
            return watch([*learner, *command(f"learner {reach} {flags} --fresh")]).result


def over_ray(flags: str) -> dict[str, Any]:
    head = f"{_NETWORK}.1:6379"
    start = [str(Path(sys.executable).with_name("ray")), "start", "--block", "--disable-usage-stats"]
    with _hosts(3) as (driver, *nodes), tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        variables = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_TMPDIR": folder}
        running.enter_context(mock.patch.dict(os.environ, variables))
        own = f"--head --node-ip-address {_NETWORK}.1 --num-cpus 0 --include-dashboard false"
        running.enter_context(background([*driver, *start, *own.split()]))
        _wait_for(Path(folder, "ray", "ray_current_cluster"))
        for number, node in enumerate(nodes, 2):
            own = f"--address {head} --node-ip-address {_NETWORK}.{number} --num-cpus 1"
            running.enter_context(background([*node, *start, *own.split()]))
        return watch([*driver, *command(f"train --ray {head} --workers 2 --name hosts {flags} --fresh")]).result


@contextlib.contextmanager
def _hosts(count: int) -> Iterator[list[list[str]]]:
    """For each, the words that run a command on it. Their addresses end in 1, 2 and so on."""
    switch, *hosts = names = [f"a3c-{os.getpid()}-{number}" for number in range(count + 1)]
    lines = [*(f"netns add {name}" for name in names), f"-n {switch} link add hub up type bridge"]
    for number, host in enumerate(hosts, 1):
        lines += [
            f"-n {switch} link add port{number} up master hub type veth peer name eth0 netns {host}",
            f"-n {host} address add {_NETWORK}.{number}/24 dev eth0",
            f"-n {host} link set eth0 up",
            f"-n {host} link set lo up",
        ]
    try:
        for line in lines:
            subprocess.run(["ip", *line.split()], check=True)
        yield [["ip", "netns", "exec", host] for host in hosts]
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def _wait_for(path: Path) -> None:
    deadline = time.monotonic() + 120
    while not path.exists():
        if time.monotonic() > deadline:
            raise TimeoutError("Ray has not started; see benchmarks/runs/background.log")
        time.sleep(0.2)
