"""Finds the logs that a user means, and reads them."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from a3c.algorithms import ALGORITHMS
from a3c.launch.full_config import Config
from a3c.launch.plugins import known_settings, named_algorithms
from a3c.launch.run_paths import logs_of
from a3c.plots.quantities import read_quantity
from a3c.settings.checking import SHARED, nearest
from a3c.settings.files import read_settings
from trainer.errors import RunInputError
from trainer.storage.checkpoint_file import SUFFIX
from trainer.storage.csv_table import read_rows
from trainer.storage.curve import EPISODES, Curve
from trainer.storage.run_folders import LOCK, SETTINGS_FILE

log = logging.getLogger("a3c")

TRIALS = "trials.csv"  # in a sweep's folder


@dataclass(frozen=True)
class Logged:
    name: str
    settings: dict[str, Any]  # empty if the run has lost its config.yaml
    curve: Curve


def read_runs(names: list[str], log_dir: Path, quantity: str = "score") -> list[Logged]:
    """A sweep stands for its trials, and no name for the newest run. Runs without an episode are left out."""
    known = sorted(log_dir.glob(f"*/{EPISODES}"), key=lambda path: path.stat().st_mtime)
    if not names and not known:
        raise RunInputError(f"there is no run in {log_dir}; train one first")
    found = [folder for name in names for folder in _folders(name, log_dir, known)] if names else [known[-1].parent]
    runs = [read_run(folder, quantity) for folder in dict.fromkeys(folder.resolve() for folder in found)]
    empty = ", ".join(run.name for run in runs if not run.curve.steps.size)
    if not any(run.curve.steps.size for run in runs):
        raise RunInputError(f"there is nothing to plot, as no episode has ended in {empty or names[0]}")
    if empty:
        log.warning("no episode has ended in %s", empty)
    return [run for run in runs if run.curve.steps.size]


def read_run(folder: Path, quantity: str = "score") -> Logged:
    path = folder / SETTINGS_FILE
    # Defaults stand in for settings that were added after the run was logged.
    settings = vars(Config()) | _read_config(path) if path.exists() else {}
    return Logged(folder.name, settings, read_quantity(folder, quantity))


def _read_config(path: Path) -> dict[str, Any]:
    """The settings of a user's algorithm are known only to its file, which is not run."""
    names = named_algorithms(None, path)
    own_code = any(name not in ALGORITHMS for name in names)
    return read_settings(path, SHARED if own_code else known_settings(*names), lenient=own_code)


def _folders(name: str, log_dir: Path, known: list[Path]) -> list[Path]:
    path = Path(name).expanduser()
    path = path.parent if path.suffix == SUFFIX or path.name in (EPISODES, SETTINGS_FILE) else path
    try:
        places = [path] if ".." in path.parts else [log_dir / path, path]
        if any(path.glob(f"*{SUFFIX}")):
            places += [log_dir / path.name] * (log_dir != Path(Config().log_dir)) + logs_of(path)
        for folder in places:
            if (folder / EPISODES).is_file():
                return [folder]
            if (folder / TRIALS).is_file():
                return _trials_of(folder)
        if (path / LOCK).exists() and not any(path.glob(f"*{SUFFIX}")):
            return []  # a run that was refused before it began
    except OSError as error:
        raise RunInputError(f"cannot read {name}: {error.strerror}") from error
    hint = nearest(path.name, [path.parent.name for path in known])
    raise RunInputError(f"there is no log at {name}, and no run of that name in {log_dir}{hint}")


def _trials_of(sweep: Path) -> list[Path]:
    """Those that have begun."""
    rows = read_rows(sweep / TRIALS, (sweep / TRIALS).read_bytes(), ["run"])
    folders = [sweep.parent / row.cells[0].removeprefix("'") for row in rows]
    return [folder for folder in folders if (folder / EPISODES).is_file()]
