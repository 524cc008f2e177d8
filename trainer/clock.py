"""A clock that stands still while the process is suspended, as by Ctrl-Z or a closed lid."""

import functools
import threading
import time

_TICK_SECONDS = 0.1
_LONGEST_GAP = 1.0


class _Clock:
    """Nothing tells a process that it was suspended, so a thread ticks, and a long gap between ticks is left out."""

    def __init__(self) -> None:
        self._tick = time.monotonic(), time.process_time(), 0.0  # when, the processor time, and this clock's reading
        threading.Thread(target=self._keep_ticking, name="clock", daemon=True).start()

    def read(self) -> tuple[float, float]:
        then, used, reading = self._tick
        now = time.monotonic()
        gap = now - then
        if gap > _LONGEST_GAP:  # a long call that holds the GIL also stops the ticks, but it uses the processor
            gap = min(gap, _TICK_SECONDS + time.process_time() - used)
        return now, reading + gap

    def _keep_ticking(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            now, reading = self.read()
            self._tick = now, time.process_time(), reading


_clock = functools.cache(_Clock)


def awake_seconds() -> float:
    """Since the first call. It takes no lock, so a signal handler may call it."""
    return _clock().read()[1]
