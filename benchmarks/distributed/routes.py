"""Trains over each route on this machine, with two actor processes or two workers."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.commands import ROOT, RUNS, run
from benchmarks.distributed.redis_process import RedisProcess

ROUTES = {
    "threads": "train",
    "impala": "train --algorithm impala",
    "redis-a3c": "learner",
    "redis-impala": "learner --algorithm impala",
    "ray-a3c": "train --ray local --workers 2",
    "ray-impala": "train --ray local --workers 2 --algorithm impala",
}


def train(route: str, flags: str, actor_threads: int) -> dict[str, Any]:
    line = f"{ROUTES[route]} {flags} --name {route} --fresh"
    if not route.startswith("redis"):
        return run(line).result
    with contextlib.closing(RedisProcess()) as server:
        actor = a3c(f"actor --redis {server.url} --name {route} --threads {actor_threads}")
        with background(actor), background(actor):
            return run(f"{line} --redis {server.url}").result


def a3c(line: str) -> list[str]:
    return [sys.executable, str(ROOT / "run.py"), *line.split()]


@contextlib.contextmanager
def background(arguments: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """What it prints goes to benchmarks/runs/background.log."""
    RUNS.mkdir(exist_ok=True)
    with (
        (RUNS / "background.log").open("a") as log,
        subprocess.Popen(arguments, cwd=RUNS, stdout=log, stderr=log) as job,
    ):
        try:
            yield job
        finally:
            job.terminate()
