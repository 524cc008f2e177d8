"""Games of chance beside random play, and a recall task with and without a memory."""

import statistics
import sys
from typing import Any

import gymnasium as gym

from a3c import A3CTrainer, evaluate
from benchmarks.commands import FOLDERS, ROOT, print_row

EPISODES, SEEDS = 1_000, (1, 2, 3)


def random_play(env: gym.Env[Any, Any], episodes: int = EPISODES) -> float:
    env.action_space.seed(0)
    scores = []
    for seed in range(episodes):
        env.reset(seed=seed)
        score, over = 0.0, False
        while not over:
            _, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            score, over = score + float(reward), terminated or truncated
        scores.append(score)
    return statistics.fmean(scores)


def main() -> None:
    sys.path.append(str(ROOT / "tests"))
    from toys import Recall

    tasks: list[tuple[str, Any, bool, int]] = [
        ("Blackjack-v1", "Blackjack-v1", False, 50_000),
        ("FrozenLake-v1", "FrozenLake-v1", False, 200_000),
        ("recall, feed-forward", Recall, False, 50_000),
        ("recall, LSTM", Recall, True, 50_000),
    ]
    print_row("task", "random play", *(f"seed {seed}" for seed in SEEDS), header=True)
    for name, env, lstm, steps in tasks:
        scores = []
        for seed in SEEDS:
            trainer = A3CTrainer(env, lstm=lstm, steps=steps, seed=seed, **FOLDERS)
            trainer.train()
            scores.append(evaluate(trainer.agent, episodes=EPISODES, seed=0).mean)
        chance = random_play(trainer.agent.make_env(render=False))
        print_row(name, *(f"{score:.3f}" for score in (chance, *scores)))


if __name__ == "__main__":
    main()
