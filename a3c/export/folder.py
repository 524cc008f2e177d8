"""The folder of an export. It replaces an earlier export once the new one is whole, and nothing else."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from trainer.errors import RunInputError
from trainer.system.atomic import PARTIAL, writing

DESCRIPTION = Path("assets.extra", "agent.json")


def check_folder(folder: Path) -> None:
    try:
        if folder.exists() and not folder.is_dir():
            raise RunInputError(f"{folder} is a file; an export needs a folder")
        folder.mkdir(parents=True, exist_ok=True)
        if any(path.name != PARTIAL for path in folder.iterdir()) and not (folder / DESCRIPTION).exists():
            raise RunInputError(f"{folder} holds other files than an earlier export; name a new folder")
    except OSError as error:
        raise RunInputError(f"cannot write to {folder}: {error.strerror}") from error


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    check_folder(folder)
    stage = folder.absolute() / PARTIAL
    shutil.rmtree(stage, ignore_errors=True)
    try:
        with writing(folder):
            stage.mkdir()
            yield stage
            for path in sorted(stage.rglob("*")):
                place = folder / path.relative_to(stage)
                if path.is_dir():
                    place.mkdir(exist_ok=True)
                else:
                    path.replace(place)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
