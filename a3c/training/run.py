"""A run in memory: its networks and threads, and the loop that watches over them."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from a3c.acting.model import make_model
from a3c.diagnostics.hints import Hints
from a3c.launch.resuming import changes, refusal
from a3c.launch.run_spec import RunSpec
from a3c.launch.snapshot import Snapshot
from a3c.learning.parameter_server import ParameterServer
from a3c.training.periodic_evaluation import PeriodicEvaluation
from a3c.training.recorder import Recorder
from a3c.training.routes import make_route
from a3c.training.source_weights import take_weights
from game.errors import UnusableGameError, WorkerLostError
from game.sources.atari import AtariGame
from trainer.compute.variables import find_shape_mismatch, write_variables
from trainer.errors import TrainingError, describe_failure
from trainer.progress import Episode, Progress, Update
from trainer.system.descriptors import reserved_descriptors
from trainer.system.supervisor import Supervisor

log = logging.getLogger("a3c")

_POLL_SECONDS = 0.02
_FLUSH_SECONDS = 1.0


class Run:
    def __init__(self, spec: RunSpec, device: str, encoder: Any) -> None:
        config, interface = spec.config, spec.game.interface
        self._spec = spec
        self.model = model = make_model(config, interface, device, encoder)
        if custom := model.factory.custom:
            custom.check_trainable(stored=bool(spec.source or (spec.earlier and spec.earlier.step)))
        described = custom.description() if config.encoder == "custom" else None
        spaces = interface.observation_space, interface.action_space
        blank = Snapshot(
            config, spec.given, spec.origin, *spaces, isinstance(spec.game, AtariGame), described, {}, {}, {}
        )
        self.server = ParameterServer(model, blank)
        if spec.earlier:
            self._restore(spec.earlier)
        all_fits = spec.source and take_weights(spec.source, model, self.server.network)
        evaluate = PeriodicEvaluation(model, spec.game, self.server, spec.folders.logs / "videos")
        self.route = make_route(spec, model, self.server, evaluate, encoder)
        if spec.earlier:  # only now: the route's trial calls would count as uses of a dictionary
            self.server.buffers.restore(spec.earlier.stores)
        elif spec.source and all_fits:
            model.algorithm.restore(spec.source.algorithm_state)
        self.recorder = Recorder(spec, self.server, self.route.graph)
        self._hints = Hints(config, self.server.progress.step, self.server.progress.episodes)

    def train(self, supervisor: Supervisor, tell: Callable[[Episode | Update | Path], None]) -> tuple[Path, float]:
        """Returns the last checkpoint, and the seconds of training. Saves however the run ends."""
        progress = self.server.progress
        self.server.begin()
        buffers = self.server.buffers.opened(self._spec.folders.checkpoints, progress.step)
        with self.recorder.opened(), buffers, self.route.opened(supervisor) as jobs:
            self.recorder.news.clear()
            if reason := self.server.finished():
                log.warning("the run has already reached its %s; raise that to go on", reason)
                supervisor.stop(reason)
            if learner := self.route.learner:
                learner.reset(keep_waiting=self._spec.pulled)  # a short session may fill only part of a batch
                jobs.append(learner.run)
            try:
                with reserved_descriptors():
                    try:
                        supervisor.start(jobs)
                        self._watch(supervisor, tell)
                    finally:
                        supervisor.stop("failure", urgent=True)  # if it was this thread that failed
                        failure = self._wait(supervisor)
            finally:
                with self.server.optimizer.lock:
                    seconds = progress.stop_clock()
                path = self.recorder.save()
            if failure and isinstance(failure[1], UnusableGameError):
                raise failure[1]
            if failure:
                raise TrainingError(f"{describe_failure(*failure)}. Progress is saved in {path}") from failure[1]
            self._tell_news(tell)
        return path, seconds

    def _watch(self, supervisor: Supervisor, tell: Callable[[Episode | Update | Path], None]) -> None:
        config = self._spec.config
        saved_at = flushed_at = time.monotonic()
        while not supervisor.done():
            self._spec.game.idle(_POLL_SECONDS)
            now = time.monotonic()
            if self.server.out_of_time():
                supervisor.stop("minutes", urgent=True)
            if supervisor.reason:
                self._close_queue()
            supervisor.warn_of_stalls()
            flush = now - flushed_at >= _FLUSH_SECONDS
            flushed_at = now if flush else flushed_at
            self.recorder.collect(flush=flush)
            if now - saved_at >= config.checkpoint_seconds and supervisor.reason is None:
                self.recorder.save_if_possible()
                saved_at = time.monotonic()
            self._tell_news(tell)

    def _close_queue(self) -> None:
        """Wakes the threads that wait at it."""
        if self.route.learner:
            self.route.learner.queue.close()

    def _tell_news(self, tell: Callable[[Episode | Update | Path], None]) -> None:
        for _ in range(len(self.recorder.news)):
            news = self.recorder.news.popleft()
            if not isinstance(news, Path) and (hint := self._hints(news)):
                log.warning("%s", hint)
            tell(news)

    def _wait(self, supervisor: Supervisor) -> tuple[int, BaseException] | None:
        """Returns the thread that failed, and how, if one did."""
        self._close_queue()
        while not supervisor.done():
            self._spec.game.idle(_POLL_SECONDS)
        failure = supervisor.failure
        for index, hint in supervisor.still_running().items():
            if not supervisor.grace_period_skipped:
                log.warning("thread %d has not stopped, and is left behind; %s", index, hint)
        if self._spec.config.env_processes and supervisor.still_running():
            for actor in self.route.actors:
                actor.game_state.close()
        if failure and isinstance(failure[1], WorkerLostError) and supervisor.requested:
            supervisor.reason = "request"  # a SIGTERM for the whole process group ends the workers too
            return None
        return failure

    def _restore(self, earlier: Snapshot) -> None:
        config, server = self._spec.config, self.server
        if difference := find_shape_mismatch(server.network.checkpointed, earlier.network):
            raise refusal(earlier, f"the network differs: {difference}")
        write_variables(server.network.checkpointed, earlier.network)
        server.progress = Progress(earlier.progress)
        log.info("resuming from step %s (%s)", f"{earlier.step:,}", earlier.path)
        for change in changes(earlier.config, config):
            log.warning("changed setting: %s", change)
        if config.optimizer != earlier.config.optimizer or find_shape_mismatch(
            server.optimizer.state(), earlier.optimizer
        ):
            log.warning("the optimizer differs from the saved one, so its statistics start anew")
        else:
            write_variables(server.optimizer.state(), earlier.optimizer)
        if config.schedule != "constant" and (config.steps is None or config.steps != earlier.config.steps):
            log.warning("the learning rate now anneals over the new budget, from %.3g", server.learning_rate())
