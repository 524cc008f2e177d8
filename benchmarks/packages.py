"""Games from other packages, as they are: MiniGrid, MinAtar, POPGym and Gymnasium's natively vectorised CartPole."""

import argparse
import statistics
from functools import partial
from typing import Any

import gymnasium as gym

from a3c import A3CTrainer, evaluate
from benchmarks.commands import FOLDERS, print_row
from benchmarks.small_tasks import random_play

SEEDS, EPISODES = (1, 2, 3), 100
_RECALL = "popgym:popgym-RepeatPreviousEasy-v0"
GAMES: dict[str, dict[str, Any]] = {
    "minigrid": {"env": "minigrid:MiniGrid-DoorKey-5x5-v0", "steps": 100_000},
    "minatar": {"env": "minatar.gym:register_envs:MinAtar/Breakout-v1", "steps": 100_000},
    "popgym": {"env": _RECALL, "steps": 200_000},
    "popgym-lstm": {"env": _RECALL, "steps": 200_000, "lstm": True},
}


def scores(names: list[str]) -> None:
    print_row("game", "steps", "random play", *(f"seed {seed}" for seed in SEEDS), header=True)
    for name in names:
        means = []
        for seed in SEEDS:
            trainer = A3CTrainer(seed=seed, **GAMES[name], **FOLDERS)
            trainer.train()
            means.append(evaluate(trainer.agent, episodes=EPISODES, seed=0).mean)
        chance = random_play(trainer.agent.make_env(render=False), EPISODES)
        print_row(name, f"{GAMES[name]['steps']:,}", *(f"{score:.2f}" for score in (chance, *means)))


def vector() -> None:
    """Each cell has the seconds to a score of 475, and in brackets what `evaluate` then gives."""
    print_row("CartPole-v1", "steps/s", *(f"seed {seed}" for seed in SEEDS), header=True)
    envs = {"single": "CartPole-v1", "64 natively batched": partial(gym.make_vec, "CartPole-v1", 64)}
    for name, env in envs.items():
        rates, cells = [], []
        for seed in SEEDS:
            trainer = A3CTrainer(env, seed=seed, target_score=475, **FOLDERS)  # type: ignore[arg-type]
            result, score = trainer.train(), evaluate(trainer.agent, "CartPole-v1", 20, seed=0).mean
            rates.append(result.steps_per_second)
            cells.append(f"{'not in ' * (result.stopped_by != 'target_score')}{result.seconds:.1f} ({score:.0f})")
        print_row(name, f"{statistics.median(rates):,.0f}", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all of {', '.join(GAMES)} and vector")
    names = parser.parse_args().names or [*GAMES, "vector"]
    if games := [name for name in names if name != "vector"]:
        scores(games)
    if "vector" in names:
        vector()


if __name__ == "__main__":
    main()
