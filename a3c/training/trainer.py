"""The public trainers."""

from __future__ import annotations  # so that inspect.signature works despite the TYPE_CHECKING imports

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from gymnasium import Space

from a3c.launch.full_config import Config
from a3c.launch.plugins import known_settings, named_algorithms
from a3c.launch.run_spec import make_run_spec
from a3c.launch.sizing import wanted_device
from a3c.pull.background import TrainingCoordinator
from a3c.settings.checking import check_settings, overlay
from a3c.settings.errors import ConfigError
from a3c.settings.files import read_settings
from a3c.training.progress_display import ProgressDisplay
from game.sources.files import anchored, is_file
from game.sources.lookup import EnvLike
from game.sources.workers import exit_if_importing_main_script
from game.sources.wrappers import read_wrappers
from trainer.compute.device_selection import choose_device
from trainer.compute.lazy import tf
from trainer.progress import Episode, Update
from trainer.system.signals import on_stop_signals
from trainer.system.supervisor import Supervisor

if TYPE_CHECKING:
    from a3c.agent.agent import Agent
    from a3c.learning.route import Actor
    from a3c.networks.network import Network
    from a3c.pull.pull_route import PullRoute
    from a3c.pull.session import Session
    from a3c.pull.session_collector import SessionCollector


@dataclass(frozen=True)
class TrainResult:
    steps: int  # of the whole run, resumed parts included
    episodes: int  # likewise
    mean_score: float | None  # of the last 20 episodes, or of those that confirmed the target; None before any
    seconds: float  # of this call, without start-up
    steps_per_second: float  # likewise
    checkpoint: Path
    stopped_by: str  # "steps", "minutes", "target_score" or "request"


class Trainer:
    """Trains an agent on `env`: an id, a Gymnasium environment or VectorEnv, or a function that returns a new one.

    `settings` are the fields of `Config`. They beat those in the YAML file `config`, which beat the preset.
    A run whose `name` exists is resumed, unless `fresh` moves it aside. `encoder` may also be a Keras layer,
    or a function that returns one. With the URL `redis`, this is the learner for actors in other processes.
    For a game that runs its own loop, give its two spaces instead of `env`, and open a `session`.

    The callbacks are called by the thread that called `train`, and stop the run by returning True.
    """

    _algorithm: str | None = None  # the only one that this class trains

    def __init__(
        self,
        env: EnvLike | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        fresh: bool = False,
        redis: str | None = None,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        on_episode: Callable[[Episode], object] | None = None,
        on_update: Callable[[Update], object] | None = None,
        on_checkpoint: Callable[[Path], object] | None = None,
        **settings: Any,
    ) -> None:
        exit_if_importing_main_script()
        callbacks = {"on_episode": on_episode, "on_update": on_update, "on_checkpoint": on_checkpoint}
        for name, callback in callbacks.items():
            if callback is not None and not callable(callback):
                raise ConfigError(f"{name} must be a function, got {callback!r}")
        self._callbacks: dict[str, Any] = callbacks
        encoder = settings["encoder"] if callable(settings.get("encoder")) else None
        if encoder is not None:
            settings["encoder"] = "custom"
        if not isinstance(config, str | os.PathLike | None):
            raise ConfigError(
                f"config must be a YAML file's path, got a {type(config).__name__}; pass settings as keywords"
            )
        known = known_settings(*named_algorithms(settings.get("algorithm"), config))
        given = overlay({} if config is None else read_settings(config, known), check_settings(settings, known))
        if self._algorithm and given.setdefault("algorithm", self._algorithm) != self._algorithm:
            raise ConfigError(
                f"{type(self).__name__} trains only {self._algorithm}; for {given['algorithm']}, use Trainer"
            )
        if is_file(given.get("encoder", "")):
            encoder = anchored(given["encoder"])
        if given.get("encoder") == "custom" and encoder is None:
            raise ConfigError("encoder is custom; pass the Keras encoder itself, as Trainer(encoder=...)")
        declared: Any = (
            None if observation_space is None and action_space is None else (observation_space, action_space)
        )
        self._spec = spec = make_run_spec(
            env, given, fresh=fresh, redis=redis, declared=declared, wrappers=read_wrappers(settings.get("wrappers"))
        )
        # Only now: bad input should not have to wait for it.
        device = self._start_tensorflow(wanted_device(spec.config, spec.game.interface))

        from a3c.acting.model import find_encoder
        from a3c.training.run import Run

        before = (spec.earlier or spec.source) if spec.config.encoder == "custom" else None
        with tf.device(device):
            self._run = Run(spec, device, find_encoder(encoder, before))
        self._supervisor = Supervisor(spec.config.stall_seconds)
        self._coordinator = TrainingCoordinator(
            self._train, lambda: partial(self._supervisor.stop, "request", urgent=True)
        )
        self._display: ProgressDisplay | None = None
        self._agent: Agent | None = None
        self._agent_saw: tuple[Any, dict[str, Any]] = None, {}

    @property
    def config(self) -> Config:
        return cast("Config", self._spec.config)

    @property
    def global_t(self) -> int:
        """The steps learned from so far."""
        return self._run.server.progress.step

    @property
    def global_network(self) -> Network:
        return self._run.server.network

    @property
    def actor_threads(self) -> list[Actor]:
        """Those in this process."""
        return list(self._run.route.actors)

    @property
    def agent(self) -> Agent:
        """A copy of the policy as it is now. Further training does not change it."""
        from a3c.agent.agent import Agent

        server, (seen_at, seen) = self._run.server, self._agent_saw
        version, weights, _ = server.weights()  # a program may also have assigned to the global network
        self._agent_saw = (version, self.global_t), weights
        same = seen_at == (version, self.global_t) and all(np.array_equal(seen[n], weights[n]) for n in weights)
        if self._agent is None or not same:
            self._agent = Agent(self._run.model, server.snapshot(), lambda: self._spec.game, self._spec.found.wrappers)
        return self._agent

    def train(self, *, progress: bool = False) -> TrainResult:
        """Trains until the run ends, and saves. In the main thread, Ctrl-C, SIGTERM and SIGHUP act as `stop`.

        With `progress`, a bar shows the steps, their rate, the mean score and the time left.
        """
        train = self._coordinator.take()
        self._display = ProgressDisplay(sys.stdout) if progress else None
        shown = self._display.shown(self.config) if self._display else contextlib.nullcontext()
        with on_stop_signals(self.stop, self._supervisor.skip_grace_period), shown:
            return train()

    def session(self) -> Session:
        """For one game that runs its own loop. Unless `train` is running, the trainer learns in the background,
        and stops and saves when the last session closes."""
        from a3c.pull.session import Session

        collector = self._collector()
        self._coordinator.enter(collector)
        return Session(collector, self._coordinator.check, partial(self._coordinator.leave, collector))

    def stop(self) -> None:
        """Makes `train` save and return. Safe from any thread, and even just before `train` begins."""
        self._supervisor.stop("request", urgent=True)

    def save(self) -> Path:
        """Writes a checkpoint now. Safe from any thread."""
        return self._run.recorder.save()

    def _train(self) -> TrainResult:
        supervisor, progress = self._supervisor, self._run.server.progress
        first_step = progress.step
        try:
            checkpoint, seconds = self._run.train(supervisor, self._tell)
        finally:
            self._supervisor, self._display = Supervisor(self.config.stall_seconds), None
        assert supervisor.reason
        speed = (progress.step - first_step) / max(seconds, 1e-9)
        return TrainResult(
            progress.step,
            progress.episodes,
            progress.mean_score,
            seconds,
            speed,
            checkpoint,
            supervisor.reason,
        )

    def _collector(self) -> SessionCollector:
        if not self._spec.pulled:
            raise ConfigError(
                "this trainer steps its own environments; for sessions, pass observation_space and action_space instead"
            )
        return cast("PullRoute", self._run.route).collector

    def _start_tensorflow(self, device: str) -> str:
        return choose_device(device)

    def _tell(self, news: Episode | Update | Path) -> None:
        if self._display and isinstance(news, Update):
            self._display.update(news)
        name = {Episode: "on_episode", Update: "on_update"}.get(type(news), "on_checkpoint")
        answer = self._callbacks[name] and self._callbacks[name](news)
        # Only a truth value counts: a callback may happen to return what `write` or `pop` gave it.
        if isinstance(answer, bool | np.bool_) and answer:
            self.stop()


class A3CTrainer(Trainer):
    """`Trainer` with the algorithm "a3c"."""

    _algorithm = "a3c"
