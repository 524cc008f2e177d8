"""Describe this machine and measure how fast it trains, as a bug report should."""

import argparse
import importlib.metadata
import os
import platform
import sys
from collections.abc import Iterator

import psutil

from a3c.cli.console.fast_start import start_tensorflow
from a3c.cli.console.parser import count_parser
from a3c.settings.checking import SHARED
from trainer.compute.device_selection import find_device
from trainer.system.cores import usable_cores
from trainer.system.free_memory import free_bytes
from trainer.system.output import print_message

_PACKAGES = "a3c", "tensorflow", "numpy", "gymnasium", "ale-py"
_IDLE = 0.7  # below this share of the cores, threads mostly wait for each other


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help=SHARED["device"].about.help)
    parser.add_argument("--seconds", type=count_parser("seconds", 1, 3600), default=30, metavar="N", help="default 30")


def run(options: argparse.Namespace) -> None:
    for heading, text in _report(SHARED["device"].parse(options.device), options.seconds):
        print_message(f"{heading:12}{text}", sys.stdout)


def _report(wanted: str, seconds: int) -> Iterator[tuple[str, str]]:
    installed = {one.name.lower(): one.version for one in importlib.metadata.distributions()}
    yield "system", f"{platform.platform()}, Python {platform.python_version()}"
    yield "versions", ", ".join(f"{name} {installed.get(name, 'not installed')}" for name in _PACKAGES)
    yield "cores", f"{usable_cores()} usable, of {os.cpu_count()}"
    yield "memory", f"{free_bytes() / 2**30:.1f} GiB to spare, of {psutil.virtual_memory().total / 2**30:.1f}"
    start_tensorflow(wanted)
    device, reason = find_device(wanted)
    yield "device", f"{device.removeprefix('/device:')}, as {reason or 'you asked'}"

    from a3c.training.speed_trial import measure_speeds  # it imports TensorFlow

    speeds = measure_speeds(wanted, seconds)
    yield "emulator", f"{speeds.emulator:,.0f} steps/s of Pong by itself, in {speeds.threads} threads"
    yield "training", f"{speeds.training:,.0f} steps/s, with {speeds.busy:.0%} of the cores at work"
    yield "a step", ", ".join(f"{1e6 * cost:.0f} microseconds for {name}" for name, cost in speeds.costs.items())
    dearest = max(speeds.costs, key=speeds.costs.__getitem__)
    waiting = "waiting, for Python's lock, the device or other programs; try a higher --envs-per-thread"
    yield "bottleneck", waiting if speeds.busy < _IDLE else dearest
