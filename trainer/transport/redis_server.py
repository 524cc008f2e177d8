"""A connection to Redis that outlasts the server's restarts, and keeps its password to itself."""

import contextlib
import logging
import os
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from trainer.errors import RunInputError

log = logging.getLogger("a3c")

PASSWORD_VARIABLE = "A3C_REDIS_PASSWORD"
_FIRST_CONTACT_SECONDS = 5.0
_RETRY_SECONDS = 0.25
_WARNING_SECONDS = 30.0
_URL_RULE = (
    "the Redis address must look like redis://:PASSWORD@HOST:PORT/0, rediss://... or unix://PATH; "
    f"write / ? # in a password as %2F %3F %23, or put it in {PASSWORD_VARIABLE}"
)


class RedisServer:
    def __init__(self, url: str) -> None:
        """Refuses a server that does not answer, since the address is then most likely wrong."""
        self.client, self.address = _open(url)
        self._lost, self._next_warning = False, 0.0
        deadline = time.monotonic() + _FIRST_CONTACT_SECONDS
        while True:
            try:
                self.client.ping()
                with contextlib.suppress(redis.ResponseError):  # INFO may be forbidden; `attempt` then finds out
                    if self.client.info("cluster").get("cluster_enabled"):
                        raise self._cluster_refusal()
                return
            except redis.AuthenticationError:
                raise RunInputError(
                    f"Redis at {self.address} wants another password; give it in the address or in {PASSWORD_VARIABLE}"
                ) from None
            except TypeError:  # redis-py hands the address's options on unchecked
                raise RunInputError("the Redis address has an option that redis-py does not know") from None
            except (redis.RedisError, OSError) as error:
                if _is_from_cluster(error):
                    raise self._cluster_refusal() from None
                if time.monotonic() > deadline:
                    raise RunInputError(f"cannot reach Redis at {self.address}: {self._describe(error)}") from None
            time.sleep(_RETRY_SECONDS)

    def attempt[Result](self, call: Callable[[], Result], go_on: Callable[[], bool]) -> Result | None:
        """Calls until the server answers, or returns None once `go_on` says no."""
        while True:
            try:
                result = call()
            except redis.RedisError as error:
                if isinstance(error, redis.exceptions.NoPermissionError) or str(error).startswith("unknown command"):
                    raise RunInputError(f"Redis at {self.address} refuses a3c: {self._describe(error)}") from None
                if _is_from_cluster(error):
                    raise self._cluster_refusal() from None
                # A full server fails some calls and answers others, which must not fill the log.
                if not self._lost and time.monotonic() >= self._next_warning:
                    self._lost, self._next_warning = True, time.monotonic() + _WARNING_SECONDS
                    log.warning("lost Redis at %s (%s); trying again", self.address, self._describe(error))
                if not go_on():
                    return None
                time.sleep(_RETRY_SECONDS)
            else:
                if self._lost:
                    self._lost = False
                    log.info("Redis at %s answers again", self.address)
                return result

    def _cluster_refusal(self) -> RunInputError:
        return RunInputError(
            f"Redis at {self.address} runs in cluster mode, which is not supported; set cluster-enabled no"
        )

    def _describe(self, error: Exception) -> str:
        """A server may quote the command that it refuses."""
        password = self.client.connection_pool.connection_kwargs.get("password")
        return (str(error).replace(password, "***") if password else str(error)).rstrip(".")[:200]


def _is_from_cluster(error: Exception) -> bool:
    kinds = redis.exceptions.ClusterError, redis.exceptions.ClusterCrossSlotError, redis.exceptions.AskError
    return isinstance(error, kinds) or "cluster mode" in str(error)


def _open(url: str) -> tuple[Any, str]:
    """Returns a client, and the address without its secrets. No error may quote the URL."""
    if not isinstance(url, str):
        raise RunInputError(_URL_RULE)
    url = url.strip() if "://" in url else f"redis://{url.strip()}"
    try:
        parts = urlsplit(url)
        # An @ further on is the end of a password that was cut at a / ? or #, and whose start would pass for a host.
        if "@" in parts.path + parts.query + parts.fragment or not (parts.hostname or parts.scheme == "unix"):
            raise ValueError
        client = redis.Redis.from_url(
            url,
            password=os.environ.get(PASSWORD_VARIABLE),
            socket_connect_timeout=2,
            socket_timeout=10,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError, TypeError:
        raise RunInputError(_URL_RULE) from None
    return client, parts.path if parts.scheme == "unix" else parts.netloc.rpartition("@")[2]
