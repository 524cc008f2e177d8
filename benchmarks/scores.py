"""Wall time to a score on tasks without images, with the default preset, checked afterwards by `evaluate`."""

import argparse
import math
from typing import NamedTuple

from benchmarks.commands import RUNS, print_row, run
from trainer.storage.curve import read_curve


class Task(NamedTuple):
    flags: str
    target: float
    seeds: int = 3


TASKS = {
    "cartpole": Task("--env CartPole-v1", 475, seeds=5),
    "acrobot": Task("--env Acrobot-v1", -100),
    "pendulum": Task("--env Pendulum-v1", -250),
    "lunar-lander": Task("--env LunarLander-v3", 200),  # needs the box2d extra
    "inverted-pendulum": Task("--env InvertedPendulum-v5", 950),  # needs the mujoco extra
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--seeds", nargs="+", type=int, help="by default 1, 2 and so on")
    options = parser.parse_args()
    print_row("task", "seed", "reached", "seconds", "confirmed", "with start-up", "steps", "evaluate", header=True)
    for name in options.tasks:
        task = TASKS[name]
        for seed in options.seeds or range(1, task.seeds + 1):
            trained = run(f"train {task.flags} --target-score {task.target} --seed {seed} --name {name}-{seed} --fresh")
            result, curve = trained.result, read_curve(RUNS / "logs" / f"{name}-{seed}").smoothed()
            scored = run(f"evaluate {name}-{seed} --episodes 20 --seed 0").result
            print_row(
                name,
                seed,
                "yes" if result["stopped_by"] == "target_score" else "no",
                f"{curve.seconds[curve.scores >= task.target].min(initial=math.inf):.0f}",
                f"{result['seconds']:.0f}",
                f"{trained.wall_seconds:.0f}",
                f"{result['steps']:,}",
                f"{scored['mean']:.1f}",
            )


if __name__ == "__main__":
    main()
