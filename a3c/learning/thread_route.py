"""Everything in one process: actor threads that apply their own gradients, feed a learner, or fill whole batches."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cache, partial

from a3c.acting.model import Model
from a3c.acting.opponents import OpponentNetworks
from a3c.acting.trajectory_actor import RolloutMessage, trajectory_actors
from a3c.acting.weights import Weights
from a3c.launch.games import open_game_states, thread_seeds
from a3c.launch.run_spec import RunSpec
from a3c.learning.actor_thread import A3CActorThread
from a3c.learning.batches import Batches, BatchLink
from a3c.learning.compiled_calls import ready_calls
from a3c.learning.learner import Learner
from a3c.learning.parameter_server import Evaluator, ParameterServer
from a3c.learning.route import Actor
from a3c.learning.server_link import ServerLink
from a3c.settings.config import MAX_EPISODE_STEPS
from game.sources.gymnasium_game import GymnasiumGame
from game.state import GameState
from trainer.system.supervisor import Heartbeat, Job, Supervisor


class QueueLink:
    def __init__(self, server: ParameterServer, learner: Learner) -> None:
        self._server, self._learner = server, learner

    def weights(self, heartbeat: Heartbeat) -> Weights | None:
        return self._server.weights() if heartbeat.beat() else None

    def send(self, played: RolloutMessage, heartbeat: Heartbeat) -> None:
        self._learner.feed(played, heartbeat)


class ThreadRoute:
    def __init__(self, spec: RunSpec, model: Model, server: ParameterServer, evaluate: Evaluator) -> None:
        self._spec, self._server = spec, server
        self._played = False
        self._limit = MAX_EPISODE_STEPS if model.batch_update and model.batch_update.whole_episodes else None

        if model.config.opponents != "auto" and isinstance(spec.game, GymnasiumGame):
            networks = OpponentNetworks(model, server.buffers.league, server.weights)
            spec.game.opponents = networks.for_thread
        games = cache(self._open_games)
        # Most games get ready in the background, so they come first. Unseeded emulators only hold the GIL.
        if isinstance(spec.game, GymnasiumGame) or model.config.threads == 1:
            games()
        self.learner = Learner(model, server, evaluate) if spec.has_learner else None
        self.actors: Sequence[Actor]
        self._batches = Batches(model, server, evaluate) if model.batch_update else None
        self._batch_links = [BatchLink(self._batches) for _ in games()] if self._batches else []
        if self._batches:
            self.actors = actors = trajectory_actors(model, self._batch_links, games())
            self.graph = actors[0].graph
        elif self.learner:
            self.actors = trajectory_actors(model, [QueueLink(server, self.learner)] * len(games()), games())
            self.graph = self.learner.graph
        else:
            calls = ready_calls(model, server.network, server.optimizer, model.config.threads or 1, meanwhile=games)
            self.graph = calls[0].act.concrete.graph
            self.actors = [
                A3CActorThread(index, model, own, ServerLink(server, own, evaluate), game_state, server.buffers)
                for index, (own, game_state) in enumerate(zip(calls, games(), strict=True))
            ]

    @contextlib.contextmanager
    def opened(self, supervisor: Supervisor) -> Iterator[list[Job]]:
        if self._played:
            for actor, game_state in zip(self.actors, self._open_games(), strict=True):
                actor.game_state = game_state
        self._played = True
        for link in self._batch_links:
            link.reset()
        if self._batches:
            self._batches.begin()
        seeds = thread_seeds(self._spec.config, self._server.progress.step)
        yield [partial(self._act, actor, seed) for actor, seed in zip(self.actors, seeds, strict=True)]

    def _act(self, actor: Actor, seed: int, heartbeat: Heartbeat) -> None:
        heartbeat.held.callback(actor.game_state.close)  # also if only some can be made
        actor.game_state.wait_until_ready()
        self._server.start_clock(heartbeat)
        actor.run(heartbeat, seed)

    def _open_games(self) -> list[GameState]:
        config = self._spec.config
        return open_game_states(self._spec.game, config, thread_seeds(config, self._server.progress.step), self._limit)
