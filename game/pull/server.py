"""Listens for games, in a thread of its own."""

import asyncio
import logging
import socket
import threading

from aiohttp import web
from aiohttp.http import HttpProcessingError

from game.errors import ServerSetupError
from game.pull.guard import Guard
from game.pull.listener import Listener
from game.pull.routes import Routes
from game.pull.sessions import Host, Sessions


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request is answered with its status, and is nothing for the terminal."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError | ConnectionError)


_http_log = logging.getLogger("aiohttp.server.a3c")
_http_log.addFilter(_is_our_fault)


class PullServer:
    """It takes its port at once, so that a port in use is refused before anything slow is done."""

    def __init__(self, guard: Guard, port: int, max_sessions: int, idle_seconds: float) -> None:
        self._guard, self._limits = guard, (max_sessions, idle_seconds)
        six = ":" in guard.host
        try:
            family = socket.AF_INET6 if six else socket.AF_INET
            self._listener = Listener(fileno=socket.create_server((guard.host, port), family=family).detach())
        except (OSError, TypeError) as error:
            raise ServerSetupError(f"cannot listen on {guard.host!r}, port {port}: {error}") from error
        self.url = f"http://{f'[{guard.host}]' if six else guard.host}:{self._listener.getsockname()[1]}/"
        self._loop = asyncio.new_event_loop()
        self._runner: web.AppRunner | None = None

    def start(self, host: Host) -> None:
        threading.Thread(target=self._loop.run_forever, name="server", daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(host), self._loop).result()

    def close(self) -> None:
        if self._runner:
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
        self._listener.close()

    async def _start(self, host: Host) -> None:
        sessions = Sessions(host, *self._limits)
        self._runner = web.AppRunner(
            Routes(self._guard, host, sessions).application(),
            access_log=None,  # an address may hold the token
            logger=_http_log,
            auto_decompress=False,
            keepalive_timeout=sessions.idle_seconds,
            shutdown_timeout=1,
        )
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener, backlog=1024).start()
