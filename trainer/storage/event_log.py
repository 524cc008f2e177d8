"""A run's TensorBoard events."""

import contextlib
import logging
import time
from collections import deque
from pathlib import Path

import tensorflow as tf

from trainer.storage.event_file import PREFIX, records
from trainer.system.atomic import write_atomically

log = logging.getLogger("a3c")

_Event, _SessionLog = tf.compat.v1.Event, tf.compat.v1.SessionLog
_MOST_UNWRITTEN = 200_000  # events; beyond that the oldest go


class EventLog:
    """Writes Event messages itself: `tf.summary` costs an op for each scalar, and a thread that hides errors."""

    def __init__(self, folder: Path, step: int) -> None:
        for earlier in folder.glob(f"{PREFIX}.*"):
            with contextlib.suppress(OSError):  # TensorBoard may hold it, and then goes by the restart event
                _rewind(earlier, step)
        self._folder, self._warned = folder, False
        self._writer: tf.io.TFRecordWriter | None = None
        self._unwritten: deque[bytes] = deque(maxlen=_MOST_UNWRITTEN)
        # A TensorBoard that is running forgets all from this event's step on. It ignores the first such event.
        for _ in range(2):
            self._write(_Event(session_log=_SessionLog(status=_SessionLog.START), step=step + 1))

    def graph(self, step: int, graph: tf.Graph) -> None:
        self._write(_Event(graph_def=graph.as_graph_def().SerializeToString(), step=step))

    def scalars(self, step: int, values: dict[str, float]) -> None:
        event = _Event(step=step)
        for tag, value in values.items():
            event.summary.value.add(tag=tag, simple_value=value)
        self._write(event)

    def flush(self) -> None:
        """What cannot be written now is kept, and goes into a new file later."""
        try:
            if self._writer is None:
                self._writer = tf.io.TFRecordWriter(str(self._folder / f"{PREFIX}.{time.time():.6f}.a3c"))
                self._writer.write(_Event(file_version="brain.Event:2", wall_time=time.time()).SerializeToString())
            for record in self._unwritten:
                self._writer.write(record)
            self._writer.flush()
            self._unwritten.clear()
        except tf.errors.OpError as error:
            self.close()
            if not self._warned:
                self._warned = True
                log.warning("cannot write TensorBoard's events (%s); they are kept for later", error.message)

    def close(self) -> None:
        writer, self._writer = self._writer, None
        with contextlib.suppress(tf.errors.OpError):  # `flush` has reported it
            if writer:
                writer.close()

    def _write(self, event: tf.compat.v1.Event) -> None:
        event.wall_time = time.time()
        self._unwritten.append(event.SerializeToString())


def _rewind(path: Path, step: int) -> None:
    """Drops events after `step`, and a record that a kill cut short."""
    content = path.read_bytes()
    kept = b"".join(record for event, record in records(content) if event.step <= step)
    if len(kept) < len(content):
        write_atomically(path, kept, timeout_seconds=0)
