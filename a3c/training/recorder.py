"""Keeps a run's folders in step with its training: logs, periodic checkpoints and the best one."""

import contextlib
import logging
import statistics
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import tensorflow as tf

from a3c.launch.run_paths import bring_logs
from a3c.launch.run_spec import RunSpec
from a3c.launch.snapshot import Snapshot
from a3c.learning.parameter_server import Evaluated, ParameterServer
from a3c.settings.yaml_text import format_settings
from trainer.errors import HeldFileError, RunInputError
from trainer.progress import Episode, Progress, Update
from trainer.storage.checkpoint_file import write_checkpoint
from trainer.storage.checkpoint_store import CheckpointStore
from trainer.storage.run_folders import SETTINGS_FILE
from trainer.storage.run_log import RunLog
from trainer.system.atomic import write_atomically, writing

log = logging.getLogger("a3c")


class Recorder:
    def __init__(self, spec: RunSpec, server: ParameterServer, graph: tf.Graph) -> None:
        self._spec, self._server, self._graph = spec, server, graph
        self._store = CheckpointStore(spec.folders.checkpoints)
        self._lock = threading.RLock()
        self._log: RunLog | None = None
        self._users = 0
        self._claim = contextlib.ExitStack()
        self._best: tuple[int, float] | None = None
        self._is_new = spec.earlier is None
        self._renamed_from = (
            spec.earlier.config if spec.earlier and spec.earlier.config.name != spec.config.name else None
        )
        self._unsaved_best: Snapshot | None = None
        self._warned = False
        self._files_seen = spec.files
        self.news: deque[Episode | Update | Path] = deque()  # logged or saved, and not yet told to callbacks

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Holds the run's folders. `save` may enter again, from any thread, while the run is training."""
        with self._lock:
            if not self._users:
                self._open()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._files_seen = self._store.paths()
                    self._claim.close()

    def collect(self, *, flush: bool) -> None:
        """Takes the actors' records into the log."""
        with self._lock:
            assert self._log
            for _ in range(len(self._server.records)):
                record = self._server.records.popleft()
                if isinstance(record, Evaluated):
                    self._log.add_evaluation(record.snapshot.step, record.snapshot.progress["seconds"], record.scores)
                    self._keep_if_best(replace(record.snapshot, evaluation=statistics.fmean(record.scores)))
                else:
                    self._log.add(record)
                    self.news.append(record)
            if flush:
                self._log.flush()

    def save(self) -> Path:
        with self.opened(), self._lock:
            snapshot = self._server.snapshot()
            try:
                # Logs first: a resume can drop rows that are ahead of its checkpoint, but cannot make any up.
                self.collect(flush=True)
            finally:
                path = self._store.save(snapshot.step, snapshot.to_checkpoint())
            self._keep_if_best(snapshot)
            self.news.append(path)
            return path

    def save_if_possible(self) -> None:
        with self._unless_held():
            self.save()

    @contextlib.contextmanager
    def _unless_held(self) -> Iterator[None]:
        try:
            yield
        except HeldFileError as error:
            if not self._warned:
                self._warned = True
                log.warning("%s It is tried again with each checkpoint", error)

    def _open(self) -> None:
        folders, config, progress = self._spec.folders, self._spec.config, self._server.progress
        with contextlib.ExitStack() as claim, writing(folders.checkpoints):
            claim.enter_context(folders.claim())
            if self._store.paths() != self._files_seen and not (self._is_new and self._spec.fresh):
                raise RunInputError(f"another trainer has changed the run {folders.name!r}; make a new Trainer")
            snapshot = self._server.snapshot()
            folders.check_room(sum(array.nbytes for array in snapshot.to_checkpoint().arrays.values()))
            if self._is_new and (aside := folders.set_aside()):
                log.warning("the earlier run %r is kept as %r", folders.name, aside)
            self._store.rewind(progress.step)
            if self._renamed_from:
                bring_logs(folders, self._renamed_from)
                self._store.save(snapshot.step, snapshot.to_checkpoint())  # under its new name
                self._renamed_from = None
            write_atomically(folders.logs / SETTINGS_FILE, format_settings(asdict(config)).encode())
            self._log = RunLog(folders.logs, progress.step, progress.seconds, log_info=config.log_info)
            claim.callback(self._log.close)
            if self._is_new:
                self._log.events.graph(0, self._graph)
                self._log.flush()
                # From here on, the same command resumes, however soon the run is killed.
                self._store.save(0, snapshot.to_checkpoint())
            best = self._store.best()
            if best is not None:
                earlier = Snapshot.from_checkpoint(self._store.best_path, best)
                self._best = _rank(earlier if config.eval_every else replace(earlier, evaluation=None))
            self._is_new = False
            self._claim = claim.pop_all()

    def _keep_if_best(self, snapshot: Snapshot) -> None:
        rank = _rank(snapshot)
        if rank is not None and (self._best is None or rank >= self._best):
            self._best, self._unsaved_best = rank, snapshot
        if self._unsaved_best:
            with self._unless_held():
                write_checkpoint(self._store.best_path, self._unsaved_best.to_checkpoint())
                self._unsaved_best = None


def _rank(snapshot: Snapshot) -> tuple[int, float] | None:
    """An evaluation outranks a training score, and a full window of episodes a few lucky ones."""
    if snapshot.evaluation is not None:
        return 2, snapshot.evaluation
    progress = Progress(snapshot.progress)
    return None if progress.trusted_score is None else (int(progress.has_full_window), progress.trusted_score)
