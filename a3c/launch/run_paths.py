"""Which log folder and which checkpoint folder belong together, also from elsewhere and after a renaming."""

import contextlib
import logging
from pathlib import Path
from typing import Any

from a3c.launch.snapshot import Snapshot
from a3c.settings.checking import SHARED
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from a3c.settings.files import read_settings
from trainer.errors import RunInputError
from trainer.storage.checkpoint_store import CheckpointStore
from trainer.storage.curve import EPISODES
from trainer.storage.run_folders import SETTINGS_FILE, RunFolders

log = logging.getLogger("a3c")


def checkpoints_of(logs: Path) -> list[Path]:
    """Where the checkpoints that go with a log folder may be."""
    settings = vars(Config()) | _logged_settings(logs)
    return _counterparts(logs, settings["log_dir"], settings["checkpoint_dir"])


def logs_of(checkpoints: Path) -> list[Path]:
    config = _stored_config(checkpoints) or Config()
    places = _counterparts(checkpoints, config.checkpoint_dir, config.log_dir)
    return places + [place.with_name(config.name) for place in places if config.name]


def refuse_if_renamed(folders: RunFolders) -> None:
    """For a run that has no checkpoint. Starting anew would silently lose the progress that its log shows."""
    if not (folders.logs / EPISODES).is_file():
        return
    home = folders.checkpoints.parent
    places = [*home.iterdir(), *(other / folders.name for other in home.parent.glob("*/"))]
    for folder in places:
        has_own_log = folder.name != folders.name and (folders.logs.with_name(folder.name) / EPISODES).exists()
        config = None if has_own_log else _stored_config(folder)
        if config and _is_log_of(folders.logs, config) and Path(config.checkpoint_dir).name == home.name:
            flag = f"--name {folder.name}" if folder.parent == home else f"--checkpoint-dir {folder.parent}"
            raise RunInputError(
                f"the checkpoints of the run {folders.name!r} have been moved to {folder}; "
                f"resume it with {flag}, move them back, or start afresh (--fresh)"
            )
    log.warning("%s holds no checkpoint, so the run that %s logs cannot be resumed", folders.checkpoints, folders.logs)


def bring_logs(folders: RunFolders, before: Config) -> None:
    """For checkpoints that were saved under another name. The log is copied, as they may be a copy themselves."""
    assert before.name
    if _is_log_of(folders.logs, before):
        return
    if aside := folders.set_aside(only_logs=True):
        log.warning("%s held the log of another run, which is kept as %r", folders.logs, aside)
    if _is_log_of(source := folders.logs.with_name(before.name), before):
        folders.copy_logs(source)
        log.info("this run was named %r, and its log is copied from %s", before.name, source)


def _counterparts(folder: Path, own_dir: str, other_dir: str) -> list[Path]:
    """The two settings were relative to the folder in which the run was trained, which `folder` gives away."""
    folder, own = folder.resolve(), Path(own_dir).expanduser()
    depth = len(own.parts)
    roots = [Path.cwd()] if own.resolve() == folder.parent else []
    if not own.is_absolute() and folder.parts[-depth - 1 : -1] == own.parts:
        roots.append(folder.parents[depth])
    return [root / Path(other_dir).expanduser() / folder.name for root in roots or [folder.parent.parent]]


def _is_log_of(logs: Path, config: Config) -> bool:
    logged = _logged_settings(logs)
    return all(logged.get(name) == getattr(config, name) for name in ("name", "env", "seed"))


def _logged_settings(logs: Path) -> dict[str, Any]:
    with contextlib.suppress(ConfigError):
        return read_settings(logs / SETTINGS_FILE, SHARED, lenient=True)
    return {}


def _stored_config(checkpoints: Path) -> Config | None:
    with contextlib.suppress(RunInputError, OSError):
        if newest := checkpoints.is_dir() and CheckpointStore(checkpoints).newest():
            return Snapshot.from_checkpoint(*newest).config
    return None
