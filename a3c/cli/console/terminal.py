"""Where a command's notices and its result go."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from trainer.system.output import print_message


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), sys.stderr)


def show_notices() -> None:
    log = logging.getLogger("a3c")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


@contextlib.contextmanager
def result_stream(*, alone: bool) -> Iterator[TextIO]:
    """Yields standard output. If the result must stand `alone` there, all else goes to standard error, even from C."""
    if not alone:
        yield sys.stdout
        return
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "w") as real:
        os.dup2(2, 1)  # for good: an environment may print as the process ends
        yield real
