"""Lets a thread ask a caller who can only call it, as a Ray worker's driver can."""

import contextlib
import queue
from collections.abc import Callable

_POLL_SECONDS = 0.1


class Mailbox:
    """The caller hands in the answer to the thread's last message, and waits for its next."""

    def __init__(self) -> None:
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def exchange(self, answer: bytes, go_on: Callable[[], bool]) -> bytes | None:
        self._answers.put(answer)
        return _next(self._messages, go_on)

    def send(self, message: bytes) -> None:
        self._messages.put(message)

    def receive(self, go_on: Callable[[], bool]) -> bytes | None:
        """The first answer comes unasked."""
        return _next(self._answers, go_on)


def _next(source: queue.SimpleQueue[bytes], go_on: Callable[[], bool]) -> bytes | None:
    while go_on():
        with contextlib.suppress(queue.Empty):
            return source.get(timeout=_POLL_SECONDS)
    return None
