"""The driver's side of Ray. It keeps the global network, and has a thread to answer each thread of each worker."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ray import cloudpickle

from a3c.acting.model import Model
from a3c.launch.games import thread_seeds
from a3c.launch.run_spec import RunSpec
from a3c.learning.compiled_calls import compile_apply_sent
from a3c.learning.learner import Learner
from a3c.learning.parameter_server import Evaluator, ParameterServer
from a3c.remote.ray_worker import WorkerSpec, create_worker_jobs, portable, portable_algorithm
from a3c.remote.run_metadata import pack_metadata
from a3c.remote.wire import Wire
from game.sources.annotations import prepare_for_pickling
from trainer.system.supervisor import Heartbeat, Job, Supervisor
from trainer.transport.ray_cluster import joined_cluster, starts_here
from trainer.transport.ray_workers import RayWorkers


class RayRoute:
    actors = ()

    def __init__(self, spec: RunSpec, model: Model, server: ParameterServer, evaluate: Evaluator, encoder: Any) -> None:
        self._spec, self._server, self._evaluate, self._encoder = spec, server, evaluate, encoder
        self._wire = Wire(model)
        self.learner = Learner(model, server, evaluate) if spec.has_learner else None
        self.graph = model.compile_act(server.network, 1).concrete.graph
        if not self.learner:
            self._apply = compile_apply_sent(model, server.network, server.optimizer)

    @contextlib.contextmanager
    def opened(self, supervisor: Supervisor) -> Iterator[list[Job]]:
        config = self._spec.config
        assert config.ray and config.workers and config.threads
        if self._server.finished():
            yield []
            return
        found = self._spec.found  # a local worker runs the user's file itself
        found = replace(found, maker=None) if starts_here(config.ray) else portable(found, config)
        with joined_cluster(config.ray, config.workers) as variables:
            metadata, seeds = pack_metadata(self._server.blank), thread_seeds(config, self._server.progress.step)
            entry = portable_algorithm(config, self._encoder)
            worker_specs = [
                WorkerSpec(metadata, found, entry, self._encoder, first, seeds[first : first + config.threads])
                for first in range(0, len(seeds), config.threads)
            ]
            prepare_for_pickling(worker_specs[0], cloudpickle.Pickler)
            job_factories = [partial(create_worker_jobs, worker_spec) for worker_spec in worker_specs]
            with contextlib.closing(RayWorkers(job_factories, config.threads, variables)) as workers:
                places = [divmod(index, config.threads) for index in range(len(seeds))]
                yield [partial(self._serve, partial(workers.exchange, *place)) for place in places]

    def _serve(self, exchange: Callable[[bytes, Heartbeat], bytes | None], heartbeat: Heartbeat) -> None:
        server, wire = self._server, self._wire
        heartbeat.hint = "is its worker still starting, or waiting for a free CPU in the cluster?"
        while heartbeat.beat() and (message := exchange(wire.pack_weights(server.weights()), heartbeat)):
            heartbeat.hint = Heartbeat.hint
            server.start_clock(heartbeat)
            if self.learner:
                self.learner.feed(wire.unpack_played(message), heartbeat)
            else:
                gradients, norm, info = wire.unpack_gradients(message)
                if due := server.update(partial(self._apply, gradients, norm), info, heartbeat):
                    self._evaluate(due, heartbeat)
