"""An actor thread: sync, play, accumulate, apply (Mnih 2016, algorithm S3)."""

from typing import Protocol

from a3c.acting.model import Model
from a3c.acting.rollout_collector import RolloutCollector
from a3c.acting.update_info import RolloutSource, UpdateInfo, merge_metrics
from a3c.learning.compiled_calls import CompiledCalls
from a3c.learning.policy_watch import PolicyWatch
from a3c.learning.replays import Replays
from a3c.learning.shared_buffers import SharedBuffers
from game.state import GameState
from trainer.progress import ProgressSnapshot
from trainer.system.supervisor import Heartbeat


class GradientLink(Protocol):
    """A thread's way to the global network, which may be in another process."""

    @property
    def paused(self) -> bool:
        """Whether updates change nothing for now, as a target is being confirmed."""

    def get_progress(self) -> ProgressSnapshot: ...

    def sync(self, heartbeat: Heartbeat) -> None: ...

    def update(self, info: UpdateInfo, heartbeat: Heartbeat) -> None:
        """Clips the accumulated gradients, applies them to the global network, and syncs the local one."""


def learn(
    model: Model,
    calls: CompiledCalls,
    source: RolloutSource,
    replays: Replays,
    link: GradientLink,
    heartbeat: Heartbeat,
) -> None:
    """The paper's loop, until the run ends."""
    link.sync(heartbeat)  # copy the global weights
    while True:
        calls.set_progress(link.get_progress())  # for the schedules inside the loss
        results = []
        for _ in range(model.config.accumulate):
            rollout = source.next_rollout(heartbeat)  # play t_max steps with the local network
            if rollout is None:
                return
            results.append(calls.accumulate(rollout))  # add the gradient of its loss
            replays.add(rollout)
        metrics, moments = merge_metrics(results)
        link.update(UpdateInfo(moments, metrics, source.take_stats()), heartbeat)  # apply, and copy again

        # Not in the paper: learn from stored steps too.
        for metrics in () if link.paused else replays.accumulate_each(heartbeat):
            link.update(UpdateInfo(moments, metrics), heartbeat)


class A3CActorThread:
    """A local network and some environments. It waits for other threads only for the moment of an update."""

    def __init__(
        self,
        index: int,
        model: Model,
        calls: CompiledCalls,
        link: GradientLink,
        game_state: GameState,
        buffers: SharedBuffers,
    ) -> None:
        self.index, self.game_state, self.calls, self.link = index, game_state, calls, link
        self.local_network, self.accum_trainer = calls.network, calls.accum_trainer
        self._model, self._buffers = model, buffers

    def run(self, heartbeat: Heartbeat, seed: int) -> None:
        """Trains until the run ends."""
        heartbeat.held.callback(self.game_state.close)
        model, calls, index = self._model, self.calls, self.index
        collector = RolloutCollector(
            model, calls.network, calls.act, self.game_state, index, seed, self.link.get_progress, calls.resident
        )
        replays = Replays(model, calls, index, collector.random)
        source = PolicyWatch(self._buffers.with_bonus(collector), model, calls.act)
        learn(model, calls, source, replays, self.link, heartbeat)
