"""Trains in a thread while sessions are open, for a program that has no thread to spare for `train`."""

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from a3c.pull.session_collector import SessionCollector


class Background[Result]:
    """One call of `train`. It ends when the last session closes, unless someone has adopted it."""

    def __init__(self, train: Callable[[], Result], stop: Callable[[], None]) -> None:
        self._stop = stop
        self._future: Future[Result] = Future()
        self._adopted = self._told = False
        atexit.register(self.finish)  # a program that forgets to close its session still gets its checkpoint
        threading.Thread(target=self._run, args=(train,), name="trainer", daemon=True).start()

    @property
    def running(self) -> bool:
        return not self._future.done()

    def adopt(self) -> Callable[[], Result] | None:
        """A call that waits for the result, unless it has ended or is taken."""
        if self._adopted or not self.running:
            return None
        self._adopted = True
        return self._future.result

    def check(self) -> None:
        """Raises what ended the training, once."""
        if not (self.running or self._adopted or self._told):
            self._told = True
            self._future.result()

    def finish(self) -> None:
        atexit.unregister(self.finish)
        if not self._adopted:
            self._stop()
            self._future.exception()
            self.check()

    def _run(self, train: Callable[[], Result]) -> None:
        try:
            self._future.set_result(train())
        except BaseException as error:
            self._future.set_exception(error)


class TrainingCoordinator[Result]:
    """Lets one call train at a time: the user's own, or one in the background for the sessions that are open."""

    def __init__(self, train: Callable[[], Result], stopper: Callable[[], Callable[[], None]]) -> None:
        """`stopper` gives a call that stops the next `train`, and no later one."""
        self._train, self._stopper = train, stopper
        self._training, self._lock = threading.Lock(), threading.Lock()
        self._background: Background[Result] | None = None
        self._sessions = 0

    def take(self) -> Callable[[], Result]:
        """A call that trains, or waits for the training that sessions began."""
        with self._lock:
            train = (
                self._run if self._training.acquire(blocking=False) else self._background and self._background.adopt()
            )
        if not train:
            raise RuntimeError("this trainer is already training")
        return train

    def enter(self, collector: SessionCollector) -> None:
        """For a new session."""
        with self._lock:
            if not collector.finished and self._training.acquire(blocking=False):
                self._background = Background(self._run, self._stopper())
            collector.wait_for_learning(self._training.locked)
            self.check()
            self._sessions += 1

    def check(self) -> None:
        if self._background:
            self._background.check()

    def leave(self, collector: SessionCollector) -> None:
        with self._lock:
            self._sessions -= 1
            if self._background and not self._sessions:
                collector.settle()
                self._background.finish()

    def _run(self) -> Result:
        try:
            return self._train()
        finally:
            self._training.release()
