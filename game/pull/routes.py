"""The protocol's addresses, over WebSocket and HTTP, and the files of the demo."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.http import HttpProcessingError

from game.errors import BadStepError, UnusableGameError
from game.pull.guard import Guard, RefusedError
from game.pull.sessions import ClientSession, Host, Sessions

VERSION = 1
MAX_MESSAGE_BYTES = 2**20

_WEB = Path(__file__).parent.parent / "web"
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_TOO_LARGE = f"the message is larger than the limit of {MAX_MESSAGE_BYTES:,} bytes"
_SAFETY = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Max-Age": "600",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Routes:
    def __init__(self, guard: Guard, host: Host, sessions: Sessions) -> None:
        self._guard, self._host, self._sessions = guard, host, sessions
        self._files = {f"/{path.name}": path for path in _WEB.iterdir() if path.suffix in _TYPES}
        self._files["/"] = self._files["/index.html"]
        self._sockets: set[web.WebSocketResponse] = set()

    def application(self) -> web.Application:
        @web.middleware
        async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
            return await self._guarded(request, handler)

        app = web.Application(middlewares=[guarded], client_max_size=MAX_MESSAGE_BYTES)
        app.router.add_routes(web.get(address, self._file) for address in self._files)
        app.router.add_get(f"/v{VERSION}/status", self._status)
        app.router.add_get(f"/v{VERSION}/socket", self._socket)
        app.router.add_post(f"/v{VERSION}/sessions", self._open)
        app.router.add_post(f"/v{VERSION}/sessions/{{key}}", self._step)
        app.router.add_delete(f"/v{VERSION}/sessions/{{key}}", self._close)
        app.on_shutdown.append(self._dismiss)
        return app

    async def _guarded(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        headers, host, origin = dict(_SAFETY), request.headers.get("Host", ""), request.headers.get("Origin")
        try:
            self._guard.check_host(host)
            if request.path not in self._files:  # which are the same for everyone
                self._guard.check_origin(origin, host)
                headers |= {"Access-Control-Allow-Origin": origin} if origin else {}
                if request.method == "OPTIONS":
                    return web.Response(status=204, headers=headers | _PREFLIGHT)
                bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
                self._guard.check_token(request.query.get("token", bearer))
            response = await handler(request)
        except RefusedError as error:
            response = _error(error.status, str(error))
        except (BadStepError, UnusableGameError) as error:
            response = _error(400, str(error))
        except web.HTTPRequestEntityTooLarge:
            response = _error(413, _TOO_LARGE)
        except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
            asked = f"{request.method} {request.path!r:.80}"
            response = _error(error.status, f"{asked} is no part of version {VERSION}, which this server speaks")
        response.headers.update(headers)
        return response

    async def _file(self, request: web.Request) -> web.Response:
        path = self._files[request.path]
        return web.Response(body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8")

    async def _status(self, request: web.Request) -> web.Response:
        more = {"curve": await asyncio.to_thread(self._host.curve)} if "curve" in request.query else {}
        return web.json_response({"version": VERSION, "sessions": len(self._sessions), **self._host.status(), **more})

    async def _open(self, request: web.Request) -> web.Response:
        with self._sessions.place():
            guest = await self._sessions.admit(await self._body(request))
        return web.json_response({"version": VERSION, "session": self._sessions.keep(guest)})

    async def _step(self, request: web.Request) -> web.Response:
        body = await self._body(request)
        return web.json_response(self._sessions.find(request.match_info["key"]).answer(body, binary=False))

    async def _close(self, request: web.Request) -> web.Response:
        self._sessions.end(request.match_info["key"])
        return web.json_response({})

    async def _body(self, request: web.Request) -> bytes:
        if (request.content_length or 0) > MAX_MESSAGE_BYTES:
            raise RefusedError(413, _TOO_LARGE)
        try:
            async with asyncio.timeout(self._sessions.idle_seconds):
                return await request.read()
        except (HttpProcessingError, web.RequestPayloadError) as error:
            raise RefusedError(400, "the message is not valid HTTP") from error
        except (TimeoutError, ConnectionError) as error:
            raise RefusedError(408, "the message did not arrive whole") from error

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES + 1, compress=False, timeout=1)
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            with self._sessions.place():
                await self._converse(socket)
        except (RefusedError, BadStepError, UnusableGameError) as error:
            with contextlib.suppress(ConnectionError):
                await socket.send_json({"error": str(error)})
            await socket.close(code=WSCloseCode.POLICY_VIOLATION)
        except TimeoutError:
            reason = f"idle for {self._sessions.idle_seconds:g} seconds"
            await socket.close(code=WSCloseCode.GOING_AWAY, message=reason.encode(), drain=False)
        except ConnectionError:
            pass
        finally:
            self._sockets.discard(socket)
        return socket

    async def _converse(self, socket: web.WebSocketResponse) -> None:
        guest: ClientSession | None = None
        loop, timeout_seconds = asyncio.get_running_loop(), self._sessions.idle_seconds
        try:
            async with asyncio.timeout(timeout_seconds) as idle:  # it also ends a game that sends, and never reads
                async for message in socket:
                    if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                        return
                    if guest is None:
                        idle.reschedule(None)
                        guest = await self._sessions.admit(message.data)
                        answer: dict[str, object] = {"version": VERSION}
                        idle.reschedule(loop.time() + timeout_seconds)
                    else:
                        answer = _answer(guest, message.data)
                    await socket.send_json(answer)
                    idle.reschedule(loop.time() + timeout_seconds)
                    await asyncio.sleep(0)  # others get their turn, even if this game's next step is already here
        finally:
            if guest:
                guest.seat.close()

    async def _dismiss(self, app: web.Application) -> None:
        farewell = {"code": WSCloseCode.OK, "message": b"the run has ended", "drain": False}
        if self._host.status().get("mode") == "play":  # no run ends with it, so games wait for it to come back
            farewell |= {"code": WSCloseCode.GOING_AWAY, "message": b"the server has stopped"}
        await asyncio.gather(*(socket.close(**farewell) for socket in list(self._sockets)))  # type: ignore[arg-type]


def _answer(guest: ClientSession, message: str | bytes) -> dict[str, object]:
    try:
        return guest.answer(message, binary=True)
    except BadStepError as error:
        return {"error": str(error)}


def _error(status: int, reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=status)
