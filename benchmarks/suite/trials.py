"""One game and seed: time the emulator, train for a multiple of that time, and evaluate."""

from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.speed.emulator import unit_seconds
from benchmarks.suite.runner import train_and_score, train_and_score_peer


class Trial(NamedTuple):
    game: str
    seed: int
    budget: float  # in units of T

    @property
    def name(self) -> str:
        return f"{self.game}-{self.budget:g}T-seed{self.seed}"


def measure(trial: Trial, tree: Path, flags: list[str], episodes: int, peer: str | None = None) -> dict[str, Any]:
    env = f"ALE/{trial.game}-v5"
    unit = unit_seconds(env)
    settings = [*f"--env {env} --seed {trial.seed} --minutes {trial.budget * unit / 60}".split(), *flags]
    result = train_and_score_peer(peer, settings, episodes) if peer else train_and_score(tree, settings, episodes)
    return trial._asdict() | {"flags": flags, "unit_seconds": round(unit, 1)} | result
