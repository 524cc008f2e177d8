"""Writes a file so that it is either whole or absent, whatever happens meanwhile."""

import contextlib
import os
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from trainer.errors import HeldFileError, RunInputError, StorageError

PARTIAL = ".partial"
_TIMEOUT_SECONDS = 3.0  # a virus scanner or an indexer holds a new file for less


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file in any error from the disk."""
    try:
        yield
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror or error}") from error


def partial_path(path: Path) -> Path:
    """Where a file is written until it is whole."""
    return path.with_name(f".{path.name}{PARTIAL}")


def check_output_path(path: Path, what: str, suffixes: Collection[str]) -> None:
    """Before the work that the file is to hold. It makes the file's folder."""
    if path.suffix.lower() not in suffixes:
        raise RunInputError(f"the {what}'s name must end in {' or '.join(suffixes)}, got {str(path)!r}")
    try:
        if path.is_dir():
            raise RunInputError(f"cannot write the {what} {path}: it is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial_path(path).touch()
        partial_path(path).unlink()
    except OSError as error:
        raise RunInputError(f"cannot write the {what} {path}: {error.strerror}") from error


def write_atomically(path: Path, content: bytes, timeout_seconds: float = _TIMEOUT_SECONDS) -> None:
    with replacing(path, timeout_seconds) as file:
        file.write(content)


@contextlib.contextmanager
def replacing(path: Path, timeout_seconds: float = _TIMEOUT_SECONDS) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` once it is whole."""
    partial = partial_path(path)
    with writing(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _rename(partial, path, timeout_seconds)
        finally:
            partial.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # makes the new name survive a power cut; Windows cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _rename(partial: Path, path: Path, timeout_seconds: float) -> None:
    deadline = time.monotonic() + timeout_seconds
    while True:
        try:
            partial.replace(path)
            return
        except PermissionError as error:
            if time.monotonic() >= deadline:
                raise HeldFileError(
                    f"cannot write {path}: {error.strerror}; has another program got it open?"
                ) from error
        time.sleep(0.05)
