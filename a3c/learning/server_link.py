"""The way to the global network for a thread in its own process."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from a3c.acting.update_info import NORM, UpdateInfo
from a3c.learning.compiled_calls import CompiledCalls
from a3c.learning.parameter_server import Evaluator, ParameterServer
from trainer.compute.devices import is_host
from trainer.progress import ProgressSnapshot
from trainer.system.supervisor import Heartbeat


class ServerLink:
    """Whatever can be computed or copied before the lock is taken, is."""

    def __init__(self, server: ParameterServer, calls: CompiledCalls, evaluate: Evaluator) -> None:
        self._server, self._calls, self._evaluate = server, calls, evaluate
        self._device = calls.network.get_vars()[0].device
        self._flags = {flag: _uploaded(flag, self._device) for flag in (False, True)}

    def get_progress(self) -> ProgressSnapshot:
        return self._server.get_progress()

    def sync(self, heartbeat: Heartbeat) -> None:
        with self._server.optimizer.lock:
            self._calls.sync()

    @property
    def paused(self) -> bool:
        return self._server.target_monitor.paused

    def update(self, info: UpdateInfo, heartbeat: Heartbeat) -> None:
        call = self._calls.apply_fresh if info.stats else self._calls.apply
        # Rounded, so that many updates share one copy.
        sent = None if is_host(self._device) else _uploaded(float(f"{self._server.learning_rate():.3g}"), self._device)
        directions = self._calls.directions()

        def apply(moments: Any, rate: float, learn: bool, measure: bool) -> float:
            call(moments, rate if sent is None else sent, self._flags[learn], self._flags[measure], *directions)
            return info.metrics[NORM]

        if due := self._server.update(apply, info, heartbeat):
            self._evaluate(due, heartbeat)


@functools.lru_cache(maxsize=8, typed=True)
def _uploaded(value: float | bool, device: str) -> tf.Tensor:
    with tf.device(device):
        return tf.identity(np.asarray(value, bool if isinstance(value, bool) else np.float32))
