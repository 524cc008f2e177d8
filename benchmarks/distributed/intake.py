"""What travels for a step of Pong, and how many steps one learner can take in."""

import contextlib
import itertools
import statistics
import time

from a3c.remote.run_metadata import unpack_metadata
from benchmarks.commands import print_row
from benchmarks.distributed.redis_process import RedisProcess
from benchmarks.distributed.routes import a3c, background
from trainer.transport.redis_channel import Board, RedisChannel
from trainer.transport.redis_server import RedisServer

_SAMPLES = 30
_SECONDS = 10
_TIMEOUT_SECONDS = 300


def intake() -> None:
    print_row("learner", "trajectory bytes a step", "raw", "weight bytes a step", "steps/s taken in", header=True)
    for flags in ("", "--replays 0"):
        print_row(flags or "default", *(f"{figure:,.0f}" for figure in _measure(flags)))


def _measure(flags: str) -> tuple[float, float, float, float]:
    """A real actor's messages are sent again and again, which leaves the cores to the learner."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS

    def go_on() -> bool:
        if time.monotonic() > deadline:
            raise TimeoutError("the learner or the actor has failed; see benchmarks/runs/background.log")
        return True

    with (
        contextlib.closing(RedisProcess()) as server,
        background(a3c(f"learner --algorithm impala --redis {server.url} --name intake --fresh {flags}")),
    ):
        channel = RedisChannel(RedisServer(server.url), "intake")
        messages: list[bytes] = []
        with background(a3c(f"actor --redis {server.url} --name intake")):
            while go_on() and len(messages) < _SAMPLES:
                if taken := channel.take(go_on):
                    messages.append(taken[0])
        board = channel.look("brief", Board(), go_on)
        config, weights = unpack_metadata(board.news).config, channel.look("weights", Board(), go_on).news
        supply = itertools.cycle(messages)
        for message in messages:  # fills the queues
            channel.send(board.token, message, go_on)
        started, sent = time.monotonic(), 0
        while time.monotonic() - started < _SECONDS:
            channel.send(board.token, next(supply), go_on)
            sent += 1
        seconds = time.monotonic() - started
    steps = config.t_max * config.envs_per_thread
    raw = config.frame_size**2 * config.frame_stack * (config.t_max + 1) / config.t_max
    return statistics.fmean(map(len, messages)) / steps, raw, len(weights) / steps, sent * steps / seconds
