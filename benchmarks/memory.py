"""Resident memory, and how many functions TensorFlow has traced, over 20 minutes of Pong."""

import psutil

from a3c import A3CTrainer, Update
from benchmarks.commands import FOLDERS, print_row

MINUTES = (2, 5, 10, 15, 20)


def main() -> None:
    from tensorflow.python.eager.context import context

    sizes: list[float] = []

    def sample(update: Update) -> bool:
        if len(sizes) < len(MINUTES) and update.seconds >= 60 * MINUTES[len(sizes)]:
            sizes.append(psutil.Process().memory_info().rss / 1e6)
            functions = len(context().list_function_names())
            print_row(MINUTES[len(sizes) - 1], f"{update.step:,}", f"{sizes[-1]:.0f}", functions, update.mean_score)
        return len(sizes) == len(MINUTES)

    trainer = A3CTrainer(minutes=MINUTES[-1] + 1, seed=1, on_update=sample, **FOLDERS)
    print_row("minute", "step", "MB", "traced functions", "score", header=True)
    trainer.train()
    print(f"growth: {sizes[-1] / sizes[0] - 1:.1%}")


if __name__ == "__main__":
    main()
