"""An actor that only plays, and leaves the gradients to a learner (Espeholt 2018, arXiv:1802.01561)."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from a3c.acting.model import Model
from a3c.acting.rollout_collector import RolloutCollector
from a3c.acting.update_info import RolloutStats
from a3c.acting.weights import Weights, compile_load
from a3c.networks.network import Network
from game.state import GameState
from trainer.compute.compiled import Compiled
from trainer.progress import ProgressSnapshot
from trainer.rollout import Rollout
from trainer.system.supervisor import Heartbeat


class RolloutMessage(NamedTuple):
    """One trajectory for each of a thread's environments, side by side."""

    rollout: Rollout
    stats: RolloutStats
    version: int  # of the weights that played


class TrajectoryLink(Protocol):
    """A thread's way to the learner, which may be in another process."""

    def weights(self, heartbeat: Heartbeat) -> Weights | None:
        """The newest, or None once the run has ended."""

    def send(self, played: RolloutMessage, heartbeat: Heartbeat) -> None:
        """Waits while the learner is behind."""


class TrajectoryActor:
    def __init__(
        self,
        index: int,
        model: Model,
        network: Network,
        calls: Sequence[Compiled],
        link: TrajectoryLink,
        game_state: GameState,
    ) -> None:
        self.index, self.local_network, self.game_state = index, network, game_state
        self._model, self._link = model, link
        self._act, self._load = calls
        self._progress = ProgressSnapshot(0, 0.0)  # until the first weights arrive
        self.graph = self._act.concrete.graph

    def run(self, heartbeat: Heartbeat, seed: int) -> None:
        """Plays until the run ends."""
        heartbeat.held.callback(self.game_state.close)
        collector = RolloutCollector(
            self._model, self.local_network, self._act, self.game_state, self.index, seed, self._get_progress
        )
        loaded = None
        while weights := self._link.weights(heartbeat):
            self._progress = weights.progress
            if weights is not loaded:
                self._load((loaded := weights).values)
            for _ in range(self._model.config.sync_every):
                rollout = collector.next_rollout(heartbeat)
                if rollout is None:
                    return
                self._link.send(RolloutMessage(rollout, collector.take_stats(), weights.version), heartbeat)

    def _get_progress(self) -> ProgressSnapshot:
        return self._progress


def trajectory_actors(
    model: Model, links: Sequence[TrajectoryLink], game_states: Sequence[GameState], first_index: int = 0
) -> list[TrajectoryActor]:
    """Their calls are traced and compiled once, for all of them."""
    batch, networks = model.config.envs_per_thread, [model.factory.build() for _ in links]
    act, load = model.compile_act(networks[0], batch), compile_load(networks[0], model.factory.device)
    act(*model.blank_inputs(networks[0], batch))
    actors = []
    for index, (network, link, game_state) in enumerate(zip(networks, links, game_states, strict=True), first_index):
        old, new = (list(side.variables.values()) for side in (networks[0], network))
        calls = act.bind_variables(old, new), load.bind_variables(old, new)
        actors.append(TrajectoryActor(index, model, network, calls, link, game_state))
    return actors
