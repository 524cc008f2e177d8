"""Picture games with the default preset, and without the part of it that each is there to show."""

import argparse
import sys
from typing import Any, NamedTuple

from a3c import A3CTrainer, evaluate
from benchmarks.commands import FOLDERS, ROOT, print_row
from benchmarks.snake import Snake


class Comparison(NamedTuple):
    env: Any
    steps: int
    without: dict[str, float]
    episodes: int = 100


def comparisons() -> dict[str, Comparison]:
    sys.path.append(str(ROOT / "tests"))
    from toys import Corridor

    plain: dict[str, float] = {"orthogonal_rate": 0, "weight_decay": 0}
    return {
        "snake": Comparison(Snake, 150_000, plain),
        "minatar": Comparison("minatar.gym:register_envs:MinAtar/Breakout-v1", 150_000, plain),
        "corridor": Comparison(Corridor, 50_000, {"hold_after": 0}),
        "enduro": Comparison("ALE/Enduro-v5", 200_000, {"hold_after": 0}, episodes=10),
    }


def _score(game: Comparison, seed: int, settings: dict[str, Any]) -> str:
    trainer = A3CTrainer(game.env, steps=game.steps, seed=seed, **settings, **FOLDERS)
    trainer.train()
    return f"{evaluate(trainer.agent, episodes=game.episodes, seed=0).mean:.3g}"


def main() -> None:
    games = comparisons()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=games, default=list(games))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    print_row("game", "steps", "default", "without", "that is", header=True)
    for name in options.games:
        game = games[name]
        cells = [", ".join(_score(game, seed, settings) for seed in options.seeds) for settings in ({}, game.without)]
        flags = " ".join(f"--{setting.replace('_', '-')} {value}" for setting, value in game.without.items())
        print_row(name, f"{game.steps:,}", *cells, f"`{flags}`")


if __name__ == "__main__":
    main()
