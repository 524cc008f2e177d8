"""The checkpoints of one run: the last few, and the best."""

import contextlib
import logging
import re
from pathlib import Path

from trainer.errors import DamagedCheckpointError, RunInputError
from trainer.storage.checkpoint_file import SUFFIX, Checkpoint, read_checkpoint, write_checkpoint
from trainer.system.atomic import PARTIAL, writing

log = logging.getLogger("a3c")

KEEP = 10


class CheckpointStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.best_path = folder / f"best{SUFFIX}"

    def paths(self) -> list[Path]:
        """The periodic checkpoints, oldest first."""
        return sorted(
            (path for path in self.folder.glob(f"step-*{SUFFIX}") if re.fullmatch(r"step-\d+", path.stem)),
            key=_step_of,
        )

    def newest(self) -> tuple[Path, Checkpoint] | None:
        """The newest whole checkpoint, or None if the run has none. Safe beside a trainer that rotates them."""
        tried: set[Path] = set()
        damaged = False
        while untried := [path for path in [self.best_path, *self.paths()] if path not in tried]:
            path = untried[-1]
            tried.add(path)
            try:
                return path, read_checkpoint(path)
            except FileNotFoundError:
                continue
            except DamagedCheckpointError as error:
                log.warning("%s; trying the checkpoint before it", error)
                damaged = True
        if damaged:
            raise RunInputError(f"every checkpoint in {self.folder} is damaged")
        return None

    def best(self) -> Checkpoint | None:
        try:
            return read_checkpoint(self.best_path)
        except FileNotFoundError:
            return None
        except DamagedCheckpointError as error:
            log.warning("%s; the next checkpoint with a score will take its place", error)
            return None

    def save(self, step: int, checkpoint: Checkpoint) -> Path:
        """Old checkpoints go only once the new one is whole."""
        path = self.folder / f"step-{step:012d}{SUFFIX}"
        if not self.folder.is_dir():
            log.warning("%s has been moved or deleted, and is made anew", self.folder)
            with writing(self.folder):
                self.folder.mkdir(parents=True)
        write_checkpoint(path, checkpoint)
        for old in self.paths()[:-KEEP]:
            with contextlib.suppress(OSError):  # Windows keeps a file that `display` has open; next time then
                old.unlink()
        return path

    def rewind(self, step: int) -> None:
        """Prepares to go on from `step`. Later files are damaged ones, which must not count among the newest."""
        for path in self.paths():
            if _step_of(path) > step:
                path.replace(path.with_suffix(".damaged"))
        for path in self.folder.glob(f".*{PARTIAL}"):
            path.unlink()


def _step_of(path: Path) -> int:
    return int(path.stem.removeprefix("step-"))
