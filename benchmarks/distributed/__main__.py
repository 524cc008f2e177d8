"""Measures IMPALA, Redis and Ray beside the threaded trainer. It needs redis-server, and the redis and ray extras."""

import argparse
import itertools
from typing import Any

from benchmarks.commands import print_row, run
from benchmarks.distributed import hosts
from benchmarks.distributed.intake import intake
from benchmarks.distributed.routes import ROUTES, train

_CARTPOLE = "--env CartPole-v1 --target-score 475"
_STALE = {"CartPole-v1": 50, "Pendulum-v1": 20}  # rollouts between syncs
_RACE_COLUMNS = "route", "seed", "reached", "seconds", "steps", "score"


def rates(options: argparse.Namespace) -> None:
    """The threaded trainer runs first and last, because the speed of a shared machine drifts."""
    routes = ["threads", *(route for route in options.routes if route != "threads"), "threads"]
    speeds = [train(route, "--minutes 0.3 --seed 1", 2)["steps_per_second"] for route in routes]
    print_row("route", "steps/s", "over threads", header=True)
    for route, speed in zip(routes, speeds, strict=True):
        print_row(route, f"{speed:,.0f}", f"{2 * speed / (speeds[0] + speeds[-1]):.2f}")


def cartpole(options: argparse.Namespace) -> None:
    _race(options, _CARTPOLE, 1)


def pong(options: argparse.Namespace) -> None:
    _race(options, f"--target-score {options.target}", 2)


def separate_hosts(options: argparse.Namespace) -> None:
    print_row(*_RACE_COLUMNS, header=True)
    for route, measure in ("redis-a3c", hosts.over_redis), ("ray-a3c", hosts.over_ray):
        for seed in options.seeds if route in options.routes else ():
            _print_result(route, seed, measure(f"{_CARTPOLE} --seed {seed}"))


def stale(options: argparse.Namespace) -> None:
    print_row("task", "sync_every", "vtrace", *(f"evaluate, seed {seed}" for seed in options.seeds), header=True)
    line = "train --algorithm impala --threads 1 --steps 100000 --name stale --fresh"
    for (env, every), vtrace in itertools.product(_STALE.items(), ("true", "false")):
        scores = []
        for seed in options.seeds:
            run(f"{line} --env {env} --sync-every {every} --vtrace {vtrace} --seed {seed}")
            scores.append(f"{run('evaluate stale --episodes 10 --seed 0').result['mean']:.0f}")
        print_row(env, every, vtrace, *scores)


def _race(options: argparse.Namespace, flags: str, actor_threads: int) -> None:
    print_row(*_RACE_COLUMNS, header=True)
    for route in options.routes:
        for seed in options.seeds:
            _print_result(route, seed, train(route, f"{flags} --seed {seed}", actor_threads))


def _print_result(route: str, seed: int, result: dict[str, Any]) -> None:
    reached = "yes" if result["stopped_by"] == "target_score" else "no"
    print_row(route, seed, reached, f"{result['seconds']:.0f}", f"{result['steps']:,}", f"{result['mean_score']:.1f}")


SECTIONS = {
    "rates": rates,
    "intake": lambda _: intake(),
    "cartpole": cartpole,
    "pong": pong,
    "stale": stale,
    "hosts": separate_hosts,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.distributed", description=__doc__)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--routes", nargs="+", choices=ROUTES, default=list(ROUTES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--target", type=float, default=18, help="the score at which `pong` stops")
    options = parser.parse_args()
    for section in options.sections:
        print(f"\n## {section}\n", flush=True)
        SECTIONS[section](options)


if __name__ == "__main__":
    main()
