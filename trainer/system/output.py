"""Keeps the terminal for our own words."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO


def print_message(line: str, stream: TextIO) -> None:
    """A closed terminal or pipe must not end a night's training."""
    try:
        print(line, file=stream, flush=True)
    except OSError:
        # From now on it leads nowhere, or a game's own prints would fail too, and so would Python's last flush.
        with contextlib.suppress(OSError), Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


@contextlib.contextmanager
def quiet_start() -> Iterator[None]:
    """Drops what TensorFlow's C++ prints as it starts, which no setting silences. Python's own output stays.

    Set TF_CPP_MIN_LOG_LEVEL=0 to see it. It is shown too if the start fails in a way that we do not know.
    """
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        yield
        return
    real = os.dup(2)
    outer = sys.stderr
    with tempfile.TemporaryFile() as noise:
        if outer is sys.__stderr__:  # a notebook's goes its own way
            # Never closed: a logging handler made meanwhile may keep it.
            sys.stderr = os.fdopen(real, "w", buffering=1, errors="backslashreplace", closefd=False)
        os.dup2(noise.fileno(), 2)
        try:
            yield
        except Exception as error:
            if not isinstance(error, ValueError):
                noise.seek(0)
                os.write(real, noise.read())
            raise
        finally:
            os.dup2(real, 2)
            sys.stderr = outer
