"""What one run keeps in Redis, and how the learner and the actors use it. docs/formats.md lists the keys."""

import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from trainer.errors import RunInputError
from trainer.transport.redis_server import RedisServer

GoOn = Callable[[], bool]

LEASE_SECONDS = 5  # a learner that is silent for this long is taken for dead
_ENDED_SECONDS = 24 * 3600
_TAKE_SECONDS = 0.25

# Each script is atomic, and is sent in full each time, so a restarted server needs no setting up.
_PUBLISH = """
local owner = redis.call('HGET', KEYS[1], 'token')
if owner and owner ~= ARGV[1] then return 0 end
if not owner then redis.call('DEL', KEYS[2], KEYS[3]) end
redis.call('HSET', KEYS[1], 'token', ARGV[1], 'capacity', ARGV[3], 'brief', ARGV[4])
redis.call('HSET', KEYS[1], 'version', ARGV[5], 'weights', ARGV[6])
redis.call('EXPIRE', KEYS[1], ARGV[2])
redis.call('EXPIRE', KEYS[2], ARGV[2])
return 1
"""
_LEAVE = """
local owner = redis.call('HGET', KEYS[1], 'token')
if owner and owner ~= ARGV[1] then return end
redis.call('DEL', KEYS[1], KEYS[2])
if ARGV[2] ~= '' then redis.call('SET', KEYS[3], ARGV[2], 'EX', ARGV[3]) end
"""
_OFFER = """
local token, capacity = unpack(redis.call('HMGET', KEYS[1], 'token', 'capacity'))
if token ~= ARGV[1] then return -1 end
if redis.call('LLEN', KEYS[2]) >= tonumber(capacity) then return 0 end
if ARGV[2] ~= '' then
    redis.call('RPUSH', KEYS[2], ARGV[2])
    redis.call('EXPIRE', KEYS[2], ARGV[3])
end
return 1
"""
_LOOK = """
local token, version = unpack(redis.call('HMGET', KEYS[1], 'token', 'version'))
local news = token and (token ~= ARGV[1] or version ~= ARGV[2]) and redis.call('HGET', KEYS[1], ARGV[3])
return {token or '', version or '', news or '', redis.call('GET', KEYS[3]) or ''}
"""


class Board(NamedTuple):
    """What an actor sees of the run. Each is empty where there is nothing."""

    token: bytes = b""  # names the learner, and is new each time that one starts
    version: bytes = b""  # of the weights
    news: bytes = b""  # the field that was asked for, unless it was seen before
    ended: bytes = b""  # why the run ended


class Offer(NamedTuple):
    """What a learner tells its actors."""

    token: bytes
    capacity: int  # how many messages may wait
    metadata: bytes
    version: int
    weights: bytes


class RedisChannel:
    """Methods that take `go_on` wait through an outage for as long as it says yes."""

    def __init__(self, server: RedisServer, run: str) -> None:
        self.server, self.run = server, run
        self._keys = [f"a3c:{run}:{part}" for part in ("learner", "trajectories", "ended")]

    def wait_until_free(self) -> None:
        """For a learner that starts. The lease of one that was killed runs out meanwhile."""
        deadline = time.monotonic() + LEASE_SECONDS + 1
        while self.look("token", Board(), lambda: False).token:
            if time.monotonic() > deadline:
                raise RunInputError(f"another learner has the run {self.run!r} on this Redis; pick another name")
            time.sleep(0.1)
        self.server.attempt(partial(self.server.client.delete, self._keys[2]), lambda: False)

    def publish(self, offer: Offer, go_on: GoOn) -> bool:
        """Also renews the lease. Returns False if another learner has it."""
        return self._script(_PUBLISH, go_on, offer.token, LEASE_SECONDS, *offer[1:]) != 0

    def take(self, go_on: GoOn) -> tuple[bytes, int] | None:
        """The oldest message and how many more wait, or None if none comes soon."""

        def pop() -> list:
            return self.server.client.pipeline(False).blpop(self._keys[1], _TAKE_SECONDS).llen(self._keys[1]).execute()

        popped, waiting = self.server.attempt(pop, go_on) or (None, 0)
        return (popped[1], waiting) if popped else None

    def leave(self, token: bytes, ended: str, go_on: GoOn) -> None:
        """With a reason in `ended`, the actors end too. Without, they wait for the next learner."""
        self._script(_LEAVE, go_on, token, ended, _ENDED_SECONDS)

    def look(self, field: str, seen: Board, go_on: GoOn) -> Board:
        """`field` is one of `Offer`'s."""
        return Board(*self._script(_LOOK, go_on, seen.token, seen.version, field) or ())

    def send(self, token: bytes, message: bytes, go_on: GoOn) -> bool:
        """Waits for room. Returns False, and drops the message, if its learner has gone."""
        offer, pause = partial(self._script, _OFFER, go_on, token), 0.005
        while (answer := offer(message, LEASE_SECONDS)) == 0:
            while offer(b"", LEASE_SECONDS) == 0:  # asks for room without sending it all again
                if not go_on():
                    return False
                time.sleep(pause := min(2 * pause, 0.1))
        return answer == 1

    def _script(self, script: str, go_on: GoOn, *arguments: object) -> Any:
        return self.server.attempt(partial(self.server.client.eval, script, 3, *self._keys, *arguments), go_on)


def running_runs(server: RedisServer, go_on: GoOn) -> list[str]:
    """The names of the runs that have a learner now."""
    keys = server.attempt(lambda: list(server.client.scan_iter("a3c:*:learner", 1000)), go_on) or []
    return sorted({re.sub(r"^a3c:|:learner$", "", key.decode(errors="replace")) for key in keys})
