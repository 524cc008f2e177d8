"""What a sweep starts for each trial: the command line, which saves and ends when its standard input closes."""

import os
import signal
import threading

from a3c.cli import main


def _stop_at_end_of(line: int) -> None:
    os.read(line, 1)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_at_end_of, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a game that asks for input must not wait for it
    main()
