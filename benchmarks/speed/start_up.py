"""From the command to the first update, beside TensorFlow's import alone."""

import subprocess
import sys
import time

from benchmarks.commands import RUNS, command
from benchmarks.speed.bench import Bench


def times(bench: Bench) -> None:
    def measure() -> list[float]:
        importing = [sys.executable, "-c", "import tensorflow; print(flush=True)"]
        return [_until_it_prints(line) for line in (importing, command("train --steps 1 --name start --fresh"))]

    bench.table("Start-up, in seconds", "import tensorflow", "train, until one update is saved", "difference")
    for repeat in range(3):
        imported, trained = bench.once(f"start-{repeat}", measure)
        bench.row(f"{imported:.1f}", f"{trained:.1f}", f"{trained - imported:.1f}")


def _until_it_prints(arguments: list[str]) -> float:
    started = time.monotonic()
    with subprocess.Popen(arguments, cwd=RUNS, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        process.stdout.readline()
        seconds = time.monotonic() - started
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return seconds
