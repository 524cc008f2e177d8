"""Decides who may talk to the server."""

import hmac
import ipaddress
import logging
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from game.errors import ServerSetupError

log = logging.getLogger("a3c")

MIN_TOKEN_LENGTH = 12
_MOST_WARNINGS = 20


class RefusedError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Guard:
    def __init__(self, host: str, origins: Sequence[str], token: str | None) -> None:
        self.host = host.strip().strip("[]")
        self._token = token
        self._local = _is_loopback(self.host)
        self._origins = {_allowed_origin(origin, token) for origin in origins}
        self._warned: set[str] = set()
        if token is None and not self._local:
            raise ServerSetupError(f"other machines can reach {host!r}, so it needs a secret: set A3C_TOKEN or --token")
        if token is not None and not re.fullmatch(rf"[\w.~-]{{{MIN_TOKEN_LENGTH},}}", token, re.ASCII):
            raise ServerSetupError(f"the token must be at least {MIN_TOKEN_LENGTH} letters, digits or any of . _ ~ -")

    def check_host(self, host: str) -> None:
        """A foreign page can point its own name at loopback, and would then count as our own origin."""
        name = re.sub(r":\d+$", "", host).strip("[]")
        if self._local and not _is_loopback(name):
            raise RefusedError(403, f"the Host {host!r:.80} is not this machine's loopback; use localhost")

    def check_origin(self, origin: str | None, host: str) -> None:
        """Browsers always name the page behind a WebSocket or a POST. Other programs name none."""
        if origin is None or (page := _origin(origin)) in self._origins:
            return
        if page and page in (_origin(f"http://{host}"), _origin(f"https://{host}")):
            return
        reason = f"the Origin {origin!r:.80} is not allowed; if that page is your game, name it with --allow-origin"
        if reason not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(reason)
            log.warning("%s", reason)  # a browser tells its page nothing about a refused WebSocket
        raise RefusedError(403, reason)

    def check_token(self, given: str) -> None:
        if self._token and not hmac.compare_digest(given.encode(errors="replace"), self._token.encode()):
            raise RefusedError(401, "the token is missing or wrong")


def _is_loopback(name: str) -> bool:
    try:
        return name.lower() == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _origin(url: str) -> str | None:
    """In one spelling: without a path, and with its port."""
    if url in ("null", "file://"):
        return "null"
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None
    return f"{parts.scheme}://{parts.hostname}:{port}" if parts.scheme and parts.hostname else None


def _allowed_origin(text: str, token: str | None) -> str:
    text = text.strip()
    origin = (
        "null" if text == "null" or text.startswith("file:") else _origin(text if "//" in text else f"http://{text}")
    )
    if origin is None or "*" in text:
        raise ServerSetupError(f"an allowed origin is one page's address, such as http://localhost:8000; got {text!r}")
    if origin == "null" and token is None:
        raise ServerSetupError("any site can pose as a page opened from a file, so allowing that needs a token")
    return origin
