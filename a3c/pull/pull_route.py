"""Pull mode: sessions answer with a copy of the global network, and offer their rollouts to a learner."""

import contextlib
import time
from collections.abc import Iterator

from a3c.acting.model import Model
from a3c.acting.policy_runner import new_runner
from a3c.acting.weights import compile_load
from a3c.learning.learner import Learner
from a3c.learning.parameter_server import Evaluator, ParameterServer
from a3c.pull.session_collector import SessionCollector
from trainer.system.supervisor import Heartbeat, Job, Supervisor

_TICK_SECONDS = 0.01


class PullRoute:
    actors = ()

    def __init__(self, model: Model, server: ParameterServer, evaluate: Evaluator) -> None:
        self._server = server
        self.learner: Learner = Learner(model, server, evaluate, lambda: {"pull/dropped": self.collector.dropped})
        self.graph = self.learner.graph
        runner = new_runner(model)
        self._load = compile_load(runner.network, model.factory.device)
        self.collector = SessionCollector(server, self.learner, runner)
        self._sync()
        runner.value(model.blank_observation())  # compiles it, so that no game waits for that

    @contextlib.contextmanager
    def opened(self, supervisor: Supervisor) -> Iterator[list[Job]]:
        try:
            yield [self._keep_up]
        finally:
            self.collector.learning = False
            self._sync()

    def _keep_up(self, heartbeat: Heartbeat) -> None:
        self.collector.take_stats()  # what came after the last call to `train` had ended
        self.collector.learning = going = heartbeat.beat()
        while going:
            time.sleep(_TICK_SECONDS)
            going = heartbeat.beat()  # before counting, so that the steps up to a stop are saved with it
            if (stats := self.collector.take_stats()).steps:
                self._server.start_clock(heartbeat)
            if stats.players:
                self._server.count(stats, heartbeat)
            if self._server.version != self.collector.version:
                self._sync()

    def _sync(self) -> None:
        # An answer under way may mix these weights with the last. The policy that it gave is what V-trace gets.
        weights = self._server.weights()
        self._load(weights.values)
        self.collector.version = weights.version
