"""The server's open sessions: how many there may be, and for how long."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from game.pull.declaration import Declaration, read_declaration
from game.pull.guard import RefusedError
from game.pull.reports import Report, read_binary, read_json, read_object


class Seat(Protocol):
    def answer(self, report: Report) -> dict[str, Any]:
        """Quickly. Raises BadStepError, and changes nothing, for a report that cannot be used."""

    def close(self) -> None: ...


class Host(Protocol):
    """The agent's side."""

    def seat(self, declared: Declaration) -> Seat:
        """May take seconds. Raises UnusableGameError for a game that does not fit."""

    def status(self) -> dict[str, Any]: ...

    def curve(self) -> list[list[float]]:
        """May be slow."""


@dataclass
class ClientSession:
    declared: Declaration
    seat: Seat

    def answer(self, message: str | bytes, *, binary: bool) -> dict[str, Any]:
        space = self.declared.observation_space
        if binary and isinstance(message, bytes):
            return self.seat.answer(read_binary(message, space))
        return self.seat.answer(read_json(message, space))


class Sessions:
    """For the server's own thread only. A WebSocket holds its session itself; those over HTTP are kept here."""

    def __init__(self, host: Host, most: int, idle_seconds: float) -> None:
        self._host, self._most, self.idle_seconds = host, most, idle_seconds
        self._held = 0
        self._kept: dict[str, tuple[ClientSession, asyncio.TimerHandle]] = {}

    def __len__(self) -> int:
        return self._held + len(self._kept)

    @contextlib.contextmanager
    def place(self) -> Iterator[None]:
        if len(self) >= self._most:
            raise RefusedError(503, f"the server has reached its limit of {self._most} sessions (--max-sessions)")
        self._held += 1
        try:
            yield
        finally:
            self._held -= 1

    async def admit(self, message: str | bytes) -> ClientSession:
        declared = read_declaration(read_object(message))
        return ClientSession(declared, await asyncio.to_thread(self._host.seat, declared))

    def keep(self, guest: ClientSession, key: str | None = None) -> str:
        key = key or secrets.token_hex(16)
        self._kept[key] = guest, asyncio.get_running_loop().call_later(self.idle_seconds, self.end, key)
        return key

    def find(self, key: str) -> ClientSession:
        """Its idle time starts anew."""
        if key not in self._kept:
            raise RefusedError(404, f"there is no such session; one ends after {self.idle_seconds:g} idle seconds")
        guest, timer = self._kept[key]
        timer.cancel()
        self.keep(guest, key)
        return guest

    def end(self, key: str) -> None:
        if key in self._kept:
            guest, timer = self._kept.pop(key)
            timer.cancel()
            guest.seat.close()
