"""A listening socket that turns connections away before they use up the process's file descriptors."""

import contextlib
import json
import logging
import os
import socket
from typing import Any

log = logging.getLogger("a3c")

_KEPT_FREE = 64  # for checkpoints, logs and imports
_REASON = "the server has as many connections as its limit of open files allows (ulimit -n)"
_BODY = json.dumps({"error": _REASON})
_REFUSAL = (
    "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: application/json\r\n"
    f"Content-Length: {len(_BODY)}\r\n\r\n{_BODY}"
).encode()


class Listener(socket.socket):
    _warned = False

    def accept(self) -> tuple[socket.socket, Any]:
        """A new descriptor is always the lowest that is free, so refusing the highest keeps those for the run."""
        connection, address = super().accept()
        limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
        if limit < 0 or connection.fileno() < max(limit - _KEPT_FREE, limit // 2):
            return connection, address
        with connection, contextlib.suppress(OSError):
            connection.setblocking(False)
            connection.send(_REFUSAL)
            connection.recv(2**16)  # closing with a request unread would reset the connection
        if not self._warned:
            self._warned = True
            log.warning("%s, and refuses more", _REASON)
        raise ConnectionAbortedError
