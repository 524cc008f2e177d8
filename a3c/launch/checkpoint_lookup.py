"""Finds the checkpoint that a user means: a run's name, its folder, a file, or nothing."""

import contextlib
import os
from pathlib import Path

from a3c.launch.run_paths import checkpoints_of
from a3c.launch.snapshot import Snapshot
from a3c.settings.checking import PRETRAINED, nearest
from a3c.settings.config import Config
from trainer.errors import RunInputError
from trainer.storage.checkpoint_file import SUFFIX, read_checkpoint
from trainer.storage.checkpoint_store import CheckpointStore
from trainer.storage.curve import EPISODES

_PRETRAINED_PATH = Path(__file__).resolve().parents[1] / PRETRAINED / f"pong{SUFFIX}"


def find_snapshot(run: str | os.PathLike[str] | None, checkpoint_dir: Path, *, best: bool) -> Snapshot:
    """A folder gives its newest whole checkpoint, or its best. No `run` means the newest, or the shipped agent."""
    checkpoint_dir = checkpoint_dir.expanduser()
    if run is None:
        return _newest_run(checkpoint_dir, best)
    if run == PRETRAINED:
        return _read(_PRETRAINED_PATH)
    path = Path(run).expanduser()
    try:
        named = [] if ".." in path.parts else [checkpoint_dir / path]
        if path.is_file() and not any(map(Path.is_dir, named)):
            return _read(path)
        logged = []
        if (path / EPISODES).is_file():  # a run's log folder stands for the run too
            chosen = checkpoint_dir != Path(Config.checkpoint_dir)
            logged = [checkpoint_dir / path.name] * chosen + checkpoints_of(path)
        for folder in (path, *named, *logged):
            if snapshot := _from_folder(folder, best):
                return snapshot
        if logged:
            raise RunInputError(f"{run} is a log, and there is no checkpoint of its run at {logged[0]}")
    except OSError as error:
        raise RunInputError(f"cannot read {run}: {error.strerror}") from error
    names = [folder.name for folder in _runs(checkpoint_dir)]
    hint = nearest(path.name, names) or (f"; the newest is {names[0]}" if names else "")
    raise RunInputError(f"there is no checkpoint at {run}, and no run of that name in {checkpoint_dir}{hint}")


def newest_snapshot(folder: Path) -> Snapshot | None:
    """The newest whole checkpoint in a run's folder, if it has one."""
    newest = CheckpointStore(folder).newest()
    return None if newest is None else Snapshot.from_checkpoint(*newest)


def _newest_run(checkpoint_dir: Path, best: bool) -> Snapshot:
    for folder in _runs(checkpoint_dir):
        snapshot = _from_folder(folder, best)
        if snapshot and snapshot.step:  # a run that was stopped before its first update has nothing to show
            return snapshot
    return _read(_PRETRAINED_PATH)


def _runs(checkpoint_dir: Path) -> list[Path]:
    """Newest first."""
    times: dict[Path, float] = {}
    for path in checkpoint_dir.glob(f"*/step-*{SUFFIX}"):
        with contextlib.suppress(FileNotFoundError):  # rotated away
            times[path.parent] = max(times.get(path.parent, 0), path.stat().st_mtime)
    return sorted(times, key=times.__getitem__, reverse=True)


def _from_folder(folder: Path, best: bool) -> Snapshot | None:
    if not folder.is_dir():
        return None
    store = CheckpointStore(folder)
    if best and store.best_path.exists():
        return _read(store.best_path)
    if newest := newest_snapshot(folder):
        if best:
            raise RunInputError(f"{folder} has no best checkpoint, as no episode has ended in it yet")
        return newest
    files = list(folder.glob(f"*{SUFFIX}"))
    return _read(files[0]) if len(files) == 1 else None


def _read(path: Path) -> Snapshot:
    try:
        return Snapshot.from_checkpoint(path, read_checkpoint(path))
    except FileNotFoundError as error:
        raise RunInputError(f"there is no checkpoint at {path}") from error
