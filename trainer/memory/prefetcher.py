"""Draws batches in the background."""

import queue
import threading
from collections.abc import Callable


class Prefetcher[Batch]:
    """`draw` returns None while it has nothing. That is passed on like a batch, so nobody waits on an empty memory."""

    def __init__(self, draw: Callable[[], Batch | None], depth: int) -> None:
        self._batches: queue.Queue[Batch | None] = queue.Queue(depth)
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._fill_queue, args=(draw,), name="sampler", daemon=True)
        self._thread.start()

    def take(self) -> Batch | None:
        """From any thread. Raises what `draw` raised, and returns None once closed."""
        try:
            return self._batches.get()
        except queue.ShutDown:
            if self._error:
                raise self._error from self._error.__cause__
            return None

    def close(self) -> None:
        self._batches.shutdown(immediate=True)
        self._thread.join()

    def _fill_queue(self, draw: Callable[[], Batch | None]) -> None:
        try:
            while True:
                self._batches.put(draw())
        except queue.ShutDown:
            pass
        except BaseException as error:
            self._error = error
            self._batches.shutdown(immediate=True)
