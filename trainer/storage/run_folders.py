"""The two folders of a run, and the lock that gives them to one trainer at a time."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from trainer.errors import RunInputError
from trainer.system.atomic import write_atomically

LOCK = ".lock"
SETTINGS_FILE = "config.yaml"
_CHECKPOINTS = "memory.npz", "step-*.safetensors", "step-*.damaged", "best.safetensors"
_LOGS = (
    *("events.out.tfevents.*", SETTINGS_FILE),
    *(f"{table}{kind}.csv" for table in ("episodes", "evaluations", "info") for kind in ("", ".waiting", ".edited-*")),
)


class RunFolders:
    def __init__(self, name: str, checkpoint_dir: Path, log_dir: Path) -> None:
        self.name = name
        # Absolute, in case an environment changes the working directory.
        self.checkpoints = checkpoint_dir.expanduser().absolute() / name
        self.logs = log_dir.expanduser().absolute() / name
        self._folders = list({folder.resolve(): folder for folder in (self.checkpoints, self.logs)}.values())

    @contextlib.contextmanager
    def claim(self, timeout_seconds: float = 0) -> Iterator[None]:
        """Locks the run directories. Fails if they are unwritable or still locked after `timeout_seconds`."""
        in_use = f"the run {self.name!r} is already being trained; stop that first, or pick another name"
        with contextlib.ExitStack() as stack:
            for folder in self._folders:
                stack.enter_context(locked(folder, in_use, timeout_seconds))
            yield

    def check_room(self, needed: int) -> None:
        free = shutil.disk_usage(self.checkpoints).free
        if free < needed:
            raise RunInputError(
                f"the disk of {self.checkpoints} is too full: a checkpoint takes {needed:,} bytes, "
                f"and {free:,} are free"
            )

    def set_aside(self, *, only_logs: bool = False) -> str | None:
        """Moves what an earlier run left here to a name of its own, and returns that name."""
        folders, patterns = ([self.logs], _LOGS) if only_logs else (self._folders, _CHECKPOINTS + _LOGS)
        if not any(_contents(folder, patterns) for folder in folders):
            return None
        names = (f"{self.name}.old-{number}" for number in itertools.count(1))
        name = next(n for n in names if not any(folder.with_name(n).exists() for folder in self._folders))
        for folder in folders:
            folder.with_name(name).mkdir()
            for path in _contents(folder, patterns):
                path.rename(folder.with_name(name) / path.name)
        return name

    def copy_logs(self, source: Path) -> None:
        for path in _contents(source, _LOGS):
            shutil.copyfile(path, self.logs / path.name)


@contextlib.contextmanager
def locked(folder: Path, in_use: str, timeout_seconds: float = 0) -> Iterator[None]:
    """Makes and holds a folder that can be written. `in_use` is the error if it stays held by another."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK, timeout=timeout_seconds, thread_local=False))
            write_atomically(folder / ".probe", b"\n")
            (folder / ".probe").unlink()
        except Timeout:
            raise RunInputError(in_use) from None
        except OSError as error:
            cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
            raise RunInputError(f"cannot write to {folder}: {cause.strerror or cause}") from error
        yield


def _contents(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """Only what a run writes: the folder may hold the user's own files too."""
    return sorted({path for pattern in patterns for path in folder.glob(pattern)})
