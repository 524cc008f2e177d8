"""An actor process: it waits for a learner, plays for it, and does the same for the next, until the run ends."""

import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from a3c.launch.full_config import entry_of
from a3c.launch.games import make_game, open_game_states, require_wrappers, space_difference, thread_seeds
from a3c.launch.plugins import named_again
from a3c.launch.sizing import default_threads, fit_size
from a3c.launch.snapshot import Snapshot
from a3c.remote.run_metadata import unpack_metadata
from a3c.settings.errors import ConfigError
from game.errors import UnusableGameError
from game.source import Game
from game.sources.files import anchored
from game.sources.lookup import find_env, identity, registered_id
from game.sources.wrappers import read_wrappers
from trainer.errors import RunInputError, TrainingError, describe_failure
from trainer.system.supervisor import Job, Supervisor
from trainer.transport.messages import BadMessageError
from trainer.transport.redis_channel import Board, RedisChannel, running_runs
from trainer.transport.redis_server import RedisServer

log = logging.getLogger("a3c")

_POLL_SECONDS = 0.1
_LATE_SECONDS = 15.0  # for which an actor that finds its run ended waits, in case a learner is just starting


class RedisActor:
    """`settings` are this machine's own: name, threads, device and any files of code. The learner decides the rest."""

    def __init__(self, url: str, settings: dict[str, Any], start_tensorflow: Callable[[str], str]) -> None:
        self._server, self._settings, self._start_tensorflow = RedisServer(url), settings, start_tensorflow
        self._algorithm, self._encoder = anchored(settings.get("algorithm")), anchored(settings.get("encoder"))
        self._supervisor: Supervisor | None = None
        self._stopped = False

    def run(self) -> None:
        if (name := self._settings.get("name") or self._only_run()) is None:
            return
        channel, timeout_seconds = RedisChannel(self._server, name), _LATE_SECONDS
        while board := self._next_learner(channel, timeout_seconds):
            self._play(channel, board)
            timeout_seconds = 0

    def stop(self) -> None:
        self._stopped = True
        if self._supervisor:
            self._supervisor.stop("request", urgent=True)

    def _go_on(self) -> bool:
        return not self._stopped

    def _only_run(self) -> str | None:
        log.info("looking for a run on %s", self._server.address)
        while self._go_on():
            names = running_runs(self._server, self._go_on)
            if len(names) > 1:
                raise ConfigError(f"this Redis has several runs; choose one with --name: {', '.join(map(repr, names))}")
            if names:
                return names[0]
            time.sleep(5 * _POLL_SECONDS)
        return None

    def _next_learner(self, channel: RedisChannel, timeout_seconds: float) -> Board | None:
        deadline, told = time.monotonic() + timeout_seconds, False
        while self._go_on():
            board = channel.look("brief", Board(), self._go_on)
            if board.token:
                return board
            if board.ended and time.monotonic() >= deadline:
                log.info("the run %r has ended", channel.run)
                break
            if not told:
                others = ", ".join(map(repr, running_runs(self._server, self._go_on)))
                log.info("waiting for the learner of %r%s", channel.run, others and f"; this Redis has {others}")
                told = True
            time.sleep(_POLL_SECONDS)
        return None

    def _play(self, channel: RedisChannel, board: Board) -> None:
        try:
            snapshot = unpack_metadata(board.news)
        except BadMessageError as error:
            raise RunInputError(f"cannot use the learner's message, as {error}") from error
        self._supervisor = supervisor = Supervisor(snapshot.config.stall_seconds)
        jobs = self._jobs(channel, board.token, snapshot)
        if self._stopped:
            supervisor.stop("request")
        supervisor.start(jobs)
        while not supervisor.done():
            time.sleep(_POLL_SECONDS)
            supervisor.warn_of_stalls()
        if supervisor.failure and not self._stopped:
            raise TrainingError(describe_failure(*supervisor.failure)) from supervisor.failure[1]

    def _jobs(self, channel: RedisChannel, token: bytes, snapshot: Snapshot) -> list[Job]:
        snapshot = named_again(snapshot, self._algorithm, self._encoder)
        threads = self._settings.get("threads") or ("threads" in snapshot.given and snapshot.config.threads)
        # A seed of its own: actors that shared one would all play the same games.
        config = replace(
            snapshot.config, threads=threads or default_threads(snapshot.atari), seed=secrets.randbelow(2**63)
        )
        game = self._game(snapshot)
        algorithm = entry_of(config).load()(config, game.interface.actions)
        fit_size(config, game.interface, algorithm, (), has_learner=False, learns=False)
        device = self._start_tensorflow(self._settings.get("device", "cpu"))

        # These import TensorFlow, which bad input should not have to wait for.
        from a3c.acting.model import find_encoder, make_model
        from a3c.acting.trajectory_actor import trajectory_actors
        from a3c.remote.redis_link import RedisLink
        from a3c.remote.wire import Wire

        model, seeds = (
            make_model(config, game.interface, device, find_encoder(self._encoder, snapshot)),
            thread_seeds(config, 0),
        )
        wire = Wire(model, token.decode(errors="replace"))
        links = [RedisLink(channel, wire, token) for _ in seeds]
        actors = trajectory_actors(model, links, open_game_states(game, config, seeds), secrets.randbelow(2**62))
        log.info(
            "playing %s for the run %r: %d threads x %d environments",
            *(config.env, channel.run, config.threads, config.envs_per_thread),
        )
        return [partial(actor.run, seed=seed) for actor, seed in zip(actors, seeds, strict=True)]

    def _game(self, snapshot: Snapshot) -> Game:
        config = snapshot.config
        env = self._settings.get("env") or registered_id(config.env)
        if env is None:
            raise UnusableGameError(
                f"this run plays {config.env}, and an actor never runs code that Redis names; "
                "pass --env with this machine's copy, as in --env my_game.py:MyEnv"
            )
        require_wrappers(config, wrappers := read_wrappers(self._settings.get("wrappers")))
        found = find_env(env, config.env_kwargs, wrappers)
        if not config.env.startswith("<") and identity(found.name) != identity(config.env):
            raise UnusableGameError(f"this run plays {config.env}, not {found.name}")
        game = make_game(found, config)
        if difference := space_difference(snapshot, game.interface):
            raise UnusableGameError(f"{found.name} differs from the learner's: {difference}")
        return game
