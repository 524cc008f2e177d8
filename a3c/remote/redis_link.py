"""An actor thread's link to a learner behind Redis."""

import time

from a3c.acting.trajectory_actor import RolloutMessage
from a3c.acting.weights import Weights
from a3c.remote.wire import Wire
from trainer.system.supervisor import Heartbeat
from trainer.transport.messages import BadMessageError, Dropped
from trainer.transport.redis_channel import Board, RedisChannel

_POLL_SECONDS = 0.25


class RedisLink:
    """It waits while there is no learner, and ends the threads when the run ends or another learner comes."""

    def __init__(self, channel: RedisChannel, wire: Wire, token: bytes) -> None:
        self._channel, self._wire, self._token = channel, wire, token
        self._seen = Board()
        self._weights: Weights | None = None
        self._dropped = Dropped()

    def weights(self, heartbeat: Heartbeat) -> Weights | None:
        while heartbeat.beat():
            board = self._channel.look("weights", self._seen, heartbeat.beat)
            if board.token == self._token:
                self._read(board)
                if self._weights:
                    return self._weights
            elif board.token or board.ended:
                heartbeat.end_run("learner")
                break
            time.sleep(_POLL_SECONDS)
        return None

    def send(self, played: RolloutMessage, heartbeat: Heartbeat) -> None:
        if not self._channel.send(self._token, self._wire.pack_played(played), heartbeat.beat):
            self.weights(heartbeat)  # learns at once what has become of the learner, however seldom the thread syncs

    def _read(self, board: Board) -> None:
        try:
            if board.news:
                self._weights, self._seen = self._wire.unpack_weights(board.news), board
        except BadMessageError as error:
            self._dropped.add(error)
