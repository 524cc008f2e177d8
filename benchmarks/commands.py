"""Runs the command line as a user would, and watches its memory."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).resolve().parent.parent
RUNS = ROOT / "benchmarks" / "runs"
FOLDERS: dict[str, Any] = {"checkpoint_dir": RUNS / "checkpoints", "log_dir": RUNS / "logs"}  # a trainer's settings


@dataclass(frozen=True)
class Outcome:
    result: dict[str, Any]
    wall_seconds: float  # start-up included
    peak_megabytes: float


def command(line: str) -> list[str]:
    RUNS.mkdir(exist_ok=True)
    return [sys.executable, str(ROOT / "run.py"), *line.split(), "--json"]


def run(line: str, *more: str) -> Outcome:
    """Runs `python run.py LINE MORE --json` in benchmarks/runs."""
    return watch([*command(line), *more])


def watch(arguments: list[str]) -> Outcome:
    """Runs a program that prints one JSON object."""
    started, peak = time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = psutil.Popen(arguments, cwd=RUNS, stdout=out, stderr=err)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                # Of a child only its own pages count, since it shares the libraries with its parent.
                children = sum(child.memory_full_info().uss for child in process.children())
                peak = max(peak, process.memory_info().rss + children)
                process.wait(5 if children else 0.2)  # counting those pages takes time from the run
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"`{' '.join(arguments)}` failed:\n{err.read()}")
        return Outcome(json.load(out), time.monotonic() - started, peak / 1e6)


@contextlib.contextmanager
def tree_of(commit: str | None) -> Iterator[Path]:
    """A temporary copy of that commit's files, or for None the working tree."""
    if commit is None:
        yield ROOT
        return
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        yield Path(folder)


def table_row(*cells: object, header: bool = False) -> str:
    return f"| {' | '.join(map(str, cells))} |" + (f"\n{'|---' * len(cells)}|" if header else "")


def print_row(*cells: object, header: bool = False) -> None:
    print(table_row(*cells, header=header), flush=True)
