"""Where a step's time goes: one actor thread, with a stopwatch on each of its calls."""

import multiprocessing
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.speed.bench import Bench
from benchmarks.speed.contenders import CONTENDERS
from benchmarks.stopwatch import timed

_SECONDS = 5
_PARTS = ("emulator", "act", "accumulate", "apply", "the rest")


def parts(bench: Bench) -> None:
    bench.table("Microseconds a step, with one thread", "trainer", *_PARTS)
    for name in bench.among("default", "paper"):
        costs = bench.once(f"step-{name}", partial(_apart, CONTENDERS[name].preset, _SECONDS * bench.time_scale))
        bench.row(CONTENDERS[name].label, *(f"{costs[part]:.0f}" for part in _PARTS))


def _apart(preset: str | None, seconds: float) -> dict[str, float]:
    """In a process of its own, so that TensorFlow holds no memory or GPU while the others are measured."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, preset, seconds).result()


def _measure(preset: str | None, seconds: float) -> dict[str, float]:
    from ale_py.vector_env import AtariVectorEnv

    from a3c import A3CTrainer
    from trainer.compute.compiled import Compiled

    spent: defaultdict[str, float] = defaultdict(float)

    with tempfile.TemporaryDirectory() as folder:
        places = {"checkpoint_dir": f"{folder}/checkpoints", "log_dir": f"{folder}/logs"}
        trainer = A3CTrainer(preset=preset, threads=1, minutes=seconds / 60, **places)  # type: ignore[arg-type]
        with (
            timed(AtariVectorEnv, "step", spent, lambda _: "emulator"),
            timed(Compiled, "__call__", spent, lambda call: call.concrete.graph.name),
        ):
            result = trainer.train()
    spent["the rest"] = result.seconds - sum(spent.values())
    return {part: 1e6 * spent[part] / max(result.steps, 1) for part in _PARTS}
