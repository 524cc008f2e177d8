"""How far a trial has come. Its own checkpoints say so, and a sweep keeps no other state."""

from dataclasses import dataclass
from pathlib import Path

from a3c.launch.checkpoint_lookup import newest_snapshot
from a3c.settings.config import Config
from a3c.sweep.grid import Trial
from trainer.errors import RunInputError
from trainer.progress import Progress
from trainer.storage.run_folders import RunFolders


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    finished: bool = False
    error: str = ""
    score: float | None = None  # the mean of the last 20 episodes that it began
    steps: int = 0
    seconds: float = 0.0
    reached: bool = False  # its target score
    learning_rate: float | None = None
    refused: bool = False  # its error is one of wrong input


def folders_of(trial: Trial, name: str | None = None) -> RunFolders:
    """Or, with a `name`, those of another run beside it."""
    places = (Path(trial.settings.get(key, getattr(Config, key))) for key in ("checkpoint_dir", "log_dir"))
    return RunFolders(name or trial.name, *places)


def read_outcome(trial: Trial) -> Outcome:
    try:
        snapshot = newest_snapshot(folders_of(trial).checkpoints)
    except RunInputError as error:
        return Outcome(trial, error=str(error))
    if not snapshot:
        return Outcome(trial)
    config, progress, minutes = snapshot.config, Progress(snapshot.progress), trial.settings.get("minutes")
    reached = progress.reached(config.target_score)
    spent = (config.steps and progress.step >= config.steps) or (minutes and progress.seconds >= 60 * minutes)
    rate = config.initial_learning_rate
    return Outcome(
        trial, reached or bool(spent), "", progress.trusted_score, progress.step, progress.seconds, reached, rate
    )
