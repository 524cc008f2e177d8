"""The command line. Exit status: 0 done or stopped on request, 2 wrong input, 1 anything else."""

import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

from trainer.system.signals import stop_signals


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # First of all: the imports below take a while, and C++ code in them swallows KeyboardInterrupt.
    for number in stop_signals():
        signal.signal(number, _leave)

    from a3c.cli.dispatch import dispatch, end_process

    end_process(dispatch(sys.argv[1:] if arguments is None else list(arguments)))


def _leave(number: int, frame: FrameType | None) -> None:
    """Outside training, which handles signals itself, there is nothing to save."""
    os._exit(0)
