"""Ray actors that each run some threads. Ray places them, and restarts one that dies."""

import logging
import math
import os
import threading
import time
import traceback
from collections.abc import Callable, Sequence

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from trainer.errors import WorkerError
from trainer.system.supervisor import Heartbeat, Job, Supervisor
from trainer.transport.mailbox import Mailbox
from trainer.transport.ray_cluster import Variables, set_variables

log = logging.getLogger("a3c")

JobFactory = Callable[[Sequence[Mailbox]], Sequence[Job]]  # runs in the worker, and gives the job of each mailbox

_RETRIES = 3  # a worker that dies more often than this without a message in between would only go on dying
_POLL_SECONDS = 0.25
_CLOSING_SECONDS = 2


class _Worker:
    def __init__(self, create_worker_jobs: JobFactory, threads: int, variables: Variables) -> None:
        set_variables(variables)
        self._create_worker_jobs = create_worker_jobs
        self._mailboxes = [Mailbox() for _ in range(threads)]
        self._supervisor = Supervisor(math.inf)  # the driver tells of stalls
        self._starting = threading.Lock()
        self._started = False

    def exchange(self, thread: int, answer: bytes) -> tuple[int, bytes | None]:
        """Ray may repeat this call on a new process, to which the answer is then the first."""
        supervisor = self._supervisor
        with self._starting:
            if not self._started:
                supervisor.start(self._create_worker_jobs(self._mailboxes))
                self._started = True
        message = self._mailboxes[thread].exchange(answer, lambda: supervisor.reason is None)
        if supervisor.failure:
            # As text, because not every exception can be rebuilt in another process.
            error = supervisor.failure[1]
            raise WorkerError(f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))
        return os.getpid(), message

    def close(self) -> None:
        self._supervisor.stop("request", urgent=True)
        while not self._supervisor.done():
            time.sleep(0.02)


class RayWorkers:
    def __init__(self, job_factories: Sequence[JobFactory], threads: int, variables: Variables) -> None:
        options = {"num_cpus": 1, "max_restarts": -1, "max_task_retries": _RETRIES, "max_concurrency": threads + 1}
        worker = ray.remote(**options)(_Worker)
        self._workers = [worker.remote(create_worker_jobs, threads, variables) for create_worker_jobs in job_factories]
        self._processes: dict[int, int] = {}

    def exchange(self, worker: int, thread: int, answer: bytes, heartbeat: Heartbeat) -> bytes | None:
        """Answers a thread's last message and returns its next, or None if the run ends first."""
        call = self._workers[worker].exchange.remote(thread, answer)
        while not heartbeat.stopping:
            try:
                process, message = ray.get(call, timeout=_POLL_SECONDS)
            except GetTimeoutError:
                continue
            except RayError as error:
                if not heartbeat.stopping:  # a SIGTERM for the whole process group ends a local Ray too
                    raise _explained(error, worker) from None
            else:
                if self._processes.setdefault(worker, process) != process:
                    self._processes[worker] = process
                    log.warning("worker %d died, and Ray has started it again", worker)
                return message
        return None

    def close(self) -> None:
        """Gives the workers a moment to close their environments."""
        calls = [worker.close.remote() for worker in self._workers]
        ray.wait(calls, num_returns=len(calls), timeout=_CLOSING_SECONDS)
        for worker in self._workers:
            ray.kill(worker)


def _explained(error: RayError, worker: int) -> WorkerError:
    cause = error.cause if isinstance(error, RayTaskError) else error
    if isinstance(cause, WorkerError):
        summary, details = cause.args
    elif isinstance(cause, RayError):
        summary, details = "it keeps dying, or Ray cannot run it", str(error)
    else:
        summary, details = f"{type(cause).__name__}: {cause}", str(error)
    explained = WorkerError(f"in worker {worker}: {summary}")
    explained.add_note(details)
    return explained
