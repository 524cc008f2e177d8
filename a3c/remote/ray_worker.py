"""What runs in a Ray worker: the usual actor threads, with a mailbox for their link."""

import inspect
import secrets
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle

from a3c.acting.model import make_model
from a3c.acting.trajectory_actor import RolloutMessage, trajectory_actors
from a3c.acting.update_info import UpdateInfo
from a3c.acting.weights import Weights, compile_load
from a3c.algorithms import Entry
from a3c.launch.full_config import entry_of
from a3c.launch.games import make_game, open_game_states, thread_seeds
from a3c.launch.plugins import with_algorithm
from a3c.learning.actor_thread import A3CActorThread
from a3c.learning.compiled_calls import CompiledCalls, ready_sending_calls
from a3c.learning.route import Actor
from a3c.learning.shared_buffers import SharedBuffers
from a3c.remote.run_metadata import unpack_metadata
from a3c.remote.wire import Wire
from a3c.settings.config import Config
from game.sources.factory import make_from_function
from game.sources.lookup import Found, find_env
from game.sources.wrappers import with_wrappers
from trainer.compute.device_selection import choose_device, hide_gpus
from trainer.progress import ProgressSnapshot
from trainer.system.supervisor import Heartbeat, Job
from trainer.transport.mailbox import Mailbox

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class WorkerSpec:
    """A worker's share of a run. Ray carries it there, with the user's functions."""

    metadata: bytes
    found: Found
    entry: Entry
    encoder: Any
    first_index: int
    seeds: list[int]  # one for each of its threads


class _TrajectoryLink:
    def __init__(self, mailbox: Mailbox, wire: Wire) -> None:
        self._mailbox, self._wire = mailbox, wire
        self._answer: bytes | None = None

    def weights(self, heartbeat: Heartbeat) -> Weights | None:
        answer = self._answer or self._mailbox.receive(heartbeat.beat)
        return self._wire.unpack_weights(answer) if answer else None

    def send(self, played: RolloutMessage, heartbeat: Heartbeat) -> None:
        self._mailbox.send(self._wire.pack_played(played))
        self._answer = self._mailbox.receive(heartbeat.beat)


class _GradientLink:
    paused = False  # a worker is not told

    def __init__(self, mailbox: Mailbox, wire: Wire, calls: CompiledCalls, device: str) -> None:
        self._mailbox, self._wire, self._calls = mailbox, wire, calls
        self._load = compile_load(calls.network, device)
        self._progress = ProgressSnapshot(0, 0.0)  # until the first weights arrive

    def get_progress(self) -> ProgressSnapshot:
        return self._progress

    def sync(self, heartbeat: Heartbeat) -> None:
        if answer := self._mailbox.receive(heartbeat.beat):
            _, values, self._progress = self._wire.unpack_weights(answer)
            self._load(values)

    def update(self, info: UpdateInfo, heartbeat: Heartbeat) -> None:
        gradients, norm = self._calls.apply()
        self._mailbox.send(self._wire.pack_gradients(gradients, norm, info))
        self.sync(heartbeat)


def create_worker_jobs(worker_spec: WorkerSpec, mailboxes: Sequence[Mailbox]) -> list[Job]:
    hide_gpus()
    snapshot, device = unpack_metadata(worker_spec.metadata), choose_device("cpu")
    config, seeds = with_algorithm(snapshot, snapshot.config.algorithm, worker_spec.entry).config, worker_spec.seeds
    if ray.get_runtime_context().was_current_actor_reconstructed:  # or it would play its first games again
        seeds = thread_seeds(replace(config, seed=secrets.randbelow(2**63), workers=None), 0)
    game = make_game(worker_spec.found, config, (snapshot.observation_space, snapshot.action_space))
    game_states = open_game_states(game, config, seeds)
    model = make_model(config, game.interface, device, worker_spec.encoder)
    wire, first = Wire(model), worker_spec.first_index
    actors: list[Actor] = []
    if worker_spec.entry.sends == "trajectories":
        actors += trajectory_actors(model, [_TrajectoryLink(box, wire) for box in mailboxes], game_states, first)
    else:
        threads = zip(ready_sending_calls(model, len(mailboxes)), mailboxes, game_states, strict=True)
        actors += [
            A3CActorThread(
                index, model, calls, _GradientLink(box, wire, calls, device), game_state, SharedBuffers(model)
            )
            for index, (calls, box, game_state) in enumerate(threads, first)
        ]
    return [partial(actor.run, seed=seed) for actor, seed in zip(actors, seeds, strict=True)]


def portable(found: Found, config: Config) -> Found:
    """For other machines, which do not have the user's files."""
    _send_code_of(found.maker)
    wrappers = [one._replace(code=one.load()) for one in found.wrappers]
    for one in wrappers:
        _send_code_of(one.code)
    bare = (
        partial(make_from_function, found.maker, config.env_kwargs)
        if found.maker
        else find_env(found.name, config.env_kwargs).factory
    )
    return replace(found, factory=with_wrappers(bare, wrappers), wrappers=())


def portable_algorithm(config: Config, encoder: Any) -> Entry:
    """A worker has neither the user's registry nor their files' modules."""
    entry = entry_of(config)
    _send_code_of(entry.load())
    _send_code_of(encoder)
    return entry._replace(home=entry.load())


def _send_code_of(thing: Any) -> None:
    """Makes Ray send the code of a user's module, not its name."""
    module = thing and inspect.getmodule(getattr(thing, "func", thing))
    file = getattr(module, "__file__", None)
    if file and not any(Path(file).is_relative_to(home) for home in (sys.prefix, sys.base_prefix, _PACKAGE)):
        cloudpickle.register_pickle_by_value(module)
