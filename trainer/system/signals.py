"""Turns Ctrl-C, SIGTERM and a closed terminal into an orderly stop while a run is training."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

_HANGUP = getattr(signal, "SIGHUP", None)  # Windows has none


def stop_signals() -> list[signal.Signals]:
    """Without SIGHUP where that is ignored, as it is under `nohup`."""
    hangup = [_HANGUP] if _HANGUP and signal.getsignal(_HANGUP) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *hangup]


@contextlib.contextmanager
def on_stop_signals(*responses: Callable[[], None]) -> Iterator[None]:
    """Answers successive signals with `responses` in turn, and any further one with KeyboardInterrupt.

    Only the main thread can handle signals; elsewhere this does nothing.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received = 0

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal received
        if number == _HANGUP and received:
            return  # the terminal and the shell each send one, which is no sign of impatience
        received += 1
        if received > len(responses):
            raise KeyboardInterrupt
        responses[received - 1]()

    previous = {number: signal.signal(number, handle) for number in stop_signals()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
