"""Keeps file descriptors in reserve, so that a run can still be saved after a game has used up the rest."""

import contextlib
import os
from collections.abc import Iterator

_SPARE = 8


@contextlib.contextmanager
def reserved_descriptors() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(_SPARE):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        yield
