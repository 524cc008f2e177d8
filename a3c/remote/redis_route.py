"""The learner's side of Redis: it publishes settings and weights, and takes in whatever trajectories come."""

import contextlib
import logging
import math
import secrets
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from a3c.acting.model import Model
from a3c.acting.trajectory_actor import RolloutMessage
from a3c.learning.learner import Learner
from a3c.learning.parameter_server import Evaluator, ParameterServer
from a3c.remote.run_metadata import pack_metadata
from a3c.remote.wire import Wire
from a3c.settings.errors import ConfigError
from trainer.errors import RunInputError
from trainer.system.supervisor import Heartbeat, Job, Supervisor
from trainer.transport.messages import BadMessageError, Dropped
from trainer.transport.redis_channel import Offer, RedisChannel

log = logging.getLogger("a3c")

_PUBLISH_SECONDS = 0.02  # at the least, between two sets of weights
_RENEW_SECONDS = 1.0
_LEAVE_SECONDS = 5.0


class RedisRoute:
    actors = ()

    def __init__(self, channel: RedisChannel, model: Model, server: ParameterServer, evaluate: Evaluator) -> None:
        if model.config.encoder == "custom" and server.blank.encoder is None:
            raise ConfigError(
                "an actor cannot rebuild this encoder, as it never runs code that Redis names; "
                "use only the common Keras layers, or name its file: encoder my_file.py:Name"
            )
        self._channel, self._config, self._server = channel, model.config, server
        self._token = secrets.token_hex(8)
        self._wire = Wire(model, self._token)
        self.learner = Learner(model, server, evaluate, self._gauges)
        self.graph = self.learner.graph
        self._threads: dict[int, int] = {}  # from an actor thread's own random number to ours
        self._dropped, self._waiting = Dropped(), 0

    @contextlib.contextmanager
    def opened(self, supervisor: Supervisor) -> Iterator[list[Job]]:
        try:
            yield [self._take_in, self._publish]
        finally:
            if self._dropped.count:
                log.warning("%d messages were dropped", self._dropped.count)
            ended = "" if supervisor.reason in (None, "request", "failure") else str(supervisor.reason)
            deadline = time.monotonic() + _LEAVE_SECONDS
            self._channel.leave(self._token.encode(), ended, lambda: bool(ended) and time.monotonic() < deadline)
            if not ended:
                log.info("any actors wait for this learner to be started again")

    def _gauges(self) -> dict[str, float]:
        return {"redis/waiting": self._waiting, "redis/dropped": self._dropped.count}

    def _publish(self, heartbeat: Heartbeat) -> None:
        config, server = self._config, self._server
        capacity = math.ceil(config.trajectories_in_queue / config.envs_per_thread)
        metadata, version, renewal = pack_metadata(server.blank), None, 0.0
        costs = deque([0.0], maxlen=2)  # the seconds that the last two took
        while heartbeat.beat():
            started = time.monotonic()
            if server.version != version or started >= renewal:
                weights = server.weights()
                version, renewal = weights.version, started + _RENEW_SECONDS
                offer = Offer(self._token.encode(), capacity, metadata, version, self._wire.pack_weights(weights))
                if not self._channel.publish(offer, heartbeat.beat):
                    raise RunInputError(f"another learner has taken the run {config.name!r} on this Redis")
                costs.append(time.monotonic() - started)
            # Large weights or a slow link must not take up the learner's time, nor one hitch leave the actors stale.
            time.sleep(min(max(_PUBLISH_SECONDS, 3 * min(costs)), _RENEW_SECONDS))

    def _take_in(self, heartbeat: Heartbeat) -> None:
        last, timeout_seconds = time.monotonic(), self._config.stall_seconds
        while heartbeat.beat():
            if taken := self._channel.take(heartbeat.beat):
                message, self._waiting = taken
                if played := self._read(message):
                    self._server.start_clock(heartbeat)
                    self.learner.feed(played, heartbeat)
                    last, timeout_seconds = time.monotonic(), self._config.stall_seconds
            if (silence := time.monotonic() - last) >= timeout_seconds:
                log.warning("no trajectory has come for %.0f s; is an actor running?", silence)
                timeout_seconds *= 2

    def _read(self, message: bytes) -> RolloutMessage | None:
        try:
            played = self._wire.unpack_played(message)
        except BadMessageError as error:
            self._dropped.add(error)
            return None
        thread = self._threads.setdefault(played.stats.thread, len(self._threads))
        return played._replace(stats=replace(played.stats, thread=thread))
