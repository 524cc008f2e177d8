"""Runs the actor threads, notices when one fails or hangs, and stops them all."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from trainer.clock import awake_seconds

log = logging.getLogger("a3c")

GRACE_SECONDS = 5.0
STALLED = "has made no step"  # a sweep looks for this in its trials' output


class Heartbeat:
    """A thread's line to its supervisor."""

    hint = "is its environment blocked?"  # for when it falls silent

    def __init__(self, supervisor: Supervisor, index: int) -> None:
        self._supervisor, self._index = supervisor, index
        self.last = awake_seconds()
        self.idle = self.busy = self.finished = False
        self.held = contextlib.ExitStack()  # its environments, which it closes once no thread uses any

    def beat(self) -> bool:
        """Reports that the thread is alive, and returns whether it should go on training."""
        self.last = awake_seconds()
        return not self.stopping

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """For a wait on another thread: if it is long, the other is the one to be named."""
        self.idle = True
        try:
            yield
        finally:
            self.beat()
            self.idle = False

    @contextlib.contextmanager
    def computing(self) -> Iterator[None]:
        """For long work of our own, which is no stall, and which a stop waits for."""
        self.busy = True
        try:
            with self.waiting():
                yield
        finally:
            self.busy = False

    def fail(self, error: BaseException) -> None:
        """Stops every thread. The first failure is the one to report."""
        self._supervisor.failure = self._supervisor.failure or (self._index, error)
        self._supervisor.stop("failure", urgent=True)

    def end_run(self, reason: str) -> None:
        """Stops every thread. Only the clock cuts an evaluation short."""
        self._supervisor.stop(reason, urgent=reason == "minutes")

    @property
    def stopping(self) -> bool:
        return self._supervisor.reason is not None

    @property
    def urgent(self) -> bool:
        """Whether the run was cut short, so that even an evaluation under way should be dropped."""
        return self._supervisor.urgent


Job = Callable[[Heartbeat], None]


class Supervisor:
    def __init__(self, stall_seconds: float) -> None:
        self.reason: str | None = None
        self.urgent = self.requested = self.grace_period_skipped = False
        self.failure: tuple[int, BaseException] | None = None
        self._stall_seconds = stall_seconds
        self._stopped_at = 0.0
        self._threads: list[tuple[threading.Thread, Heartbeat]] = []
        self._next_warning: dict[int, float] = {}

    def start(self, jobs: Sequence[Job]) -> None:
        threads = []
        for index, job in enumerate(jobs):
            heartbeat = Heartbeat(self, index)
            # Daemons, so that an environment that never returns cannot keep the process alive.
            thread = threading.Thread(target=self._run, args=(job, heartbeat), name=f"actor-{index}", daemon=True)
            threads.append((thread, heartbeat))
        self._threads += threads  # all first, as one that fails at once waits for the others before it closes
        for thread, _ in threads:
            thread.start()

    def stop(self, reason: str, *, urgent: bool = False) -> None:
        """The first reason stands. Takes no lock, so a signal handler may call it."""
        self.urgent = self.urgent or urgent
        self.requested = self.requested or reason == "request"
        if self.reason is None:
            self._stopped_at = awake_seconds()
            self.reason = reason

    def skip_grace_period(self) -> None:
        """Stops waiting for threads that have not ended yet."""
        self.grace_period_skipped = True

    def done(self) -> bool:
        """Whether the run was stopped and every thread has ended or has had its time to."""
        if self.reason is None:
            return False
        return all(not thread.is_alive() or self._given_up(heartbeat) for thread, heartbeat in self._threads)

    def still_running(self) -> dict[int, str]:
        """Each with a hint at why."""
        return {index: heartbeat.hint for index, (thread, heartbeat) in enumerate(self._threads) if thread.is_alive()}

    def warn_of_stalls(self) -> None:
        for index, (thread, heartbeat) in enumerate(self._threads):
            silence = awake_seconds() - heartbeat.last
            if silence < self._stall_seconds or heartbeat.idle:
                self._next_warning.pop(index, None)
            elif thread.is_alive() and silence >= self._next_warning.get(index, 0):
                log.warning("thread %d %s for %.0f s; %s", index, STALLED, silence, heartbeat.hint)
                self._next_warning[index] = 2 * silence

    def _run(self, job: Job, heartbeat: Heartbeat) -> None:
        try:
            job(heartbeat)
        except BaseException as error:  # SystemExit too: an environment may call sys.exit
            heartbeat.fail(error)
        heartbeat.finished = True
        # Closing one copy of a game may end a library that all share, so none is closed beside a thread that is stuck.
        while self.reason and (playing := [other for _, other in self._threads if not other.finished]):
            if all(map(self._given_up, playing)):
                return
            heartbeat.beat()
            time.sleep(0.005)
        try:
            heartbeat.held.close()
        except BaseException as error:
            heartbeat.fail(error)

    def _given_up(self, heartbeat: Heartbeat) -> bool:
        grace = 0 if self.grace_period_skipped else GRACE_SECONDS
        return awake_seconds() - max(heartbeat.last, self._stopped_at) >= grace and not heartbeat.busy
