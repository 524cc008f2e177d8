"""Tasks that take seconds."""

from typing import Any

from a3c import Episode, Trainer, TrainResult, evaluate
from a3c.algorithms import ALGORITHMS
from benchmarks.algorithms.mazes import LONG, Maze
from benchmarks.commands import FOLDERS, print_row

SEEDS = (1, 2, 3)
COLUMNS = [f"seed {seed}" for seed in SEEDS]


def train(env: Any, seed: int, **settings: Any) -> tuple[Trainer, TrainResult]:
    trainer = Trainer(env, seed=seed, **FOLDERS, **settings)
    return trainer, trainer.train()


def time_to_score(env: str, target: float, seed: int, **settings: Any) -> str:
    trainer, result = train(env, seed, target_score=target, minutes=3, **settings)
    reached = f"{result.seconds:.0f}" if result.stopped_by == "target_score" else "never"
    return f"{reached} ({evaluate(trainer.agent, seed=0).mean:.0f})"


def cartpole(names: list[str]) -> None:
    """Seconds until the last 20 episodes average 195, and in brackets what `evaluate` then gives."""
    contenders: dict[str, dict[str, Any]] = {name: {"algorithm": name} for name in ALGORITHMS}
    contenders |= {f"{name}+cts": {"algorithm": name, "bonus": "cts"} for name in ("a3c", "dqn")}
    print_row("algorithm", *COLUMNS, header=True)
    for name in names or contenders:
        print_row(name, *(time_to_score("CartPole-v1", 195, seed, **contenders[name]) for seed in SEEDS))


def sparse(names: list[str]) -> None:
    """The step at which the goal of the long maze is first found, within 150,000."""
    print_row("algorithm", "bonus", *COLUMNS, header=True)
    for name in names or ["a3c"]:
        for bonus in "none", "cts":
            cells = []
            for seed in SEEDS:
                found: list[int] = []

                def watch(episode: Episode, found: list[int] = found) -> bool:
                    found += [episode.step] if episode.score else []
                    return bool(found)

                options = {"env_kwargs": {"plan": LONG, "limit": 150}, "steps": 150_000, "on_episode": watch}
                train(Maze, seed, algorithm=name, bonus=bonus, hold_after=0, **options)
                cells.append(f"{found[0]:,}" if found else "never")
            print_row(name, bonus, *cells)


def maze(names: list[str]) -> None:
    """Episodes until the small maze is solved 20 times in a row, with the same environments and exploration."""
    print_row("algorithm", *COLUMNS, header=True)
    for name in names or ["nec", "dqn"]:
        alike = {"envs_per_thread": 4, "epsilon_steps": 3000, "target_score": 1, "steps": 100_000}
        results = [train(Maze, seed, algorithm=name, **alike)[1] for seed in SEEDS]
        print_row(name, *(result.episodes if result.stopped_by == "target_score" else "never" for result in results))
