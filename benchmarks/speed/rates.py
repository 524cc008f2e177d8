"""Steps a second and memory, on Pong."""

from functools import partial
from typing import Any

from a3c.presets import load_preset
from benchmarks.speed.bench import Bench
from benchmarks.speed.contenders import CONTENDERS, VECTORS, train
from benchmarks.speed.emulator import PONG, beside_the_emulator

_SECONDS = 15
_EMULATOR_SECONDS = 1.5


def contenders(bench: Bench) -> None:
    bench.table("Steps a second", "trainer", "steps/s", "emulator alone", "share", "peak MB")
    best: dict[str, float] = {}
    for name in bench.among(*CONTENDERS):
        for vector in ("",) if CONTENDERS[name].preset else VECTORS:
            measured = _measured(bench, name, vector)
            rate, limit = measured["steps_per_second"], measured["limit"]
            label = CONTENDERS[name].label + (vector and f", {vector}")
            bench.row(label, f"{rate:,.0f}", f"{limit:,.0f}", f"{rate / limit:.2f}", f"{measured['megabytes']:,.0f}")
            best[name] = max(rate, best.get(name, 0))
    if best.get("default") and best.get("a2c-compact"):
        bench.print_message(
            f"\nThe default preset over A2C with the same network: {best['default'] / best['a2c-compact']:.1f}x"
        )


def vector_flag(bench: Bench, name: str) -> str:
    """Gives a peer the faster of its two vector environments."""
    if CONTENDERS[name].preset:
        return ""
    return _flag(max(VECTORS, key=lambda vector: _measured(bench, name, vector)["steps_per_second"]))


def scaling(bench: Bench) -> None:
    many = 10 * load_preset("a3c", "atari")["envs_per_thread"]
    variants = [*(f"--threads {count}" for count in (1, 2, 4, 8, 16, 32)), f"--envs-per-thread {many}"]
    minutes = f"--minutes {_SECONDS * bench.time_scale / 60}"
    results = [
        bench.once("scaling" + flags.replace(" ", "-"), partial(train, "default", PONG, 1, f"{flags} {minutes}"))
        for flags in variants
    ]
    best = max(result["steps_per_second"] for result in results[:-1])
    bench.table("Threads and environments", "flags", "steps/s", "over the best thread count", "peak MB")
    for flags, result in zip(variants, results, strict=True):
        rate = result["steps_per_second"]
        bench.row(flags, f"{rate:,.0f}", f"{rate / best:.2f}" if best else "", f"{result['megabytes']:,.0f}")


def _measured(bench: Bench, name: str, vector: str) -> Any:
    run = partial(train, name, PONG, 1, f"--minutes {_SECONDS * bench.time_scale / 60} {_flag(vector)}")
    measure = partial(beside_the_emulator, run, CONTENDERS[name].frame_size, _EMULATOR_SECONDS)
    return bench.once(f"rate-{name}-{vector or 'threads'}", measure)


def _flag(vector: str) -> str:
    return vector and f"--vector {vector}"
