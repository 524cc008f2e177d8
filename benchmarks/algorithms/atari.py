"""Atari runs, each in a process of its own."""

import statistics

from benchmarks.commands import RUNS, print_row, run, watch
from benchmarks.speed.contenders import VECTORS, peer_command
from trainer.storage.curve import read_curve

PONG, MONTEZUMA = "PongNoFrameskip-v4", "MontezumaRevengeNoFrameskip-v4"
_PONG_ENDS = {
    "dqn": "--target-score 15 --minutes 45 --steps 2e6",
    "n-step-q": "--target-score 0 --minutes 45 --steps 3e6",
    "pgq": "--target-score 0 --minutes 45 --steps 3e6",
    "nec": "--minutes 2",
    **dict.fromkeys(("a3c-repeat", "a3c-sequence", "feudal"), "--minutes 15"),
}


def _train(name: str, flags: str) -> None:
    result = run(f"train {flags} --seed 1 --name {name} --fresh").result
    scores = read_curve(RUNS / "logs" / name).scores.tolist() or [float("nan")]
    evaluated = run(f"evaluate {name} --episodes 5 --seed 0 --max-steps 5000").result["mean"]
    counts = (f"{result[key]:,.0f}" for key in ("seconds", "steps", "steps_per_second"))
    print_row(
        name,
        *counts,
        *(f"{x:.1f}" for x in (statistics.fmean(scores[-20:]), max(scores), evaluated)),
        f"{sum(score > 0 for score in scores):,} of {len(scores):,}",
    )


def _header() -> None:
    print_row(
        "run",
        "seconds",
        "steps",
        "steps/s",
        "last 20 games",
        "best game",
        "evaluate, 5 games",
        "games above 0",
        header=True,
    )


def pong(names: list[str]) -> None:
    _header()
    for name in names or _PONG_ENDS:
        _train(f"pong-{name}", f"--env {PONG} --algorithm {name} {_PONG_ENDS.get(name, '--minutes 15')}")


def montezuma(names: list[str]) -> None:
    _header()
    for bonus in names or ["none", "cts"]:
        _train(f"montezuma-{bonus}", f"--env {MONTEZUMA} --bonus {bonus} --minutes 20")


def rates(names: list[str]) -> None:
    """Steps a second over half a minute of Pong."""
    shared = f"--env {PONG} --minutes 0.5 --name rate"
    print_row("trainer", "steps/s", header=True)
    for flags in "--algorithm a3c", "--bonus cts", "--algorithm dqn", "--algorithm dqn --bonus cts":
        print_row(flags, f"{run(f'train {shared} {flags} --fresh').result['steps_per_second']:,.0f}")
    for vector in VECTORS:
        result = watch(peer_command(f"dqn-compact {shared} --vector {vector}")).result
        print_row(f"SB3 DQN, {vector}", f"{result['steps_per_second']:,.0f}")
