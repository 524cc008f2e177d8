"""Builds the algorithm and the network that the settings name, and compiles its policy."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import tensorflow as tf

from a3c.algorithms.batch_update import BatchUpdate
from a3c.algorithms.protocol import Algorithm, GradientUpdate, PolicyStep, ThreadProgress
from a3c.algorithms.samplers import Fresh, Recent
from a3c.launch.full_config import entry_of
from a3c.launch.snapshot import Snapshot
from a3c.networks.distributions import GREEDY, Random
from a3c.networks.network import Network, NetworkFactory, State
from a3c.settings.config import Config
from game.interface import Interface
from game.observations import MASK, Observation
from game.sources.files import from_file
from trainer.compute.compiled import Compiled
from trainer.compute.devices import CPU, has_fast_bfloat16, is_gpu
from trainer.running_return import RewardLimit

_MOST_RESIDENT_COLUMNS = 64  # the graph that mixes rollouts on the device has ops for each


@dataclass(frozen=True)
class Model:
    config: Config
    interface: Interface
    algorithm: Algorithm
    factory: NetworkFactory
    # The algorithm's updates: that on each fresh rollout and the rest, or else one for a whole batch.
    fresh: GradientUpdate | None = None
    replays: tuple[GradientUpdate, ...] = ()
    batch_update: BatchUpdate | None = None
    reward_limit: RewardLimit = field(default_factory=RewardLimit)  # one for all who play in this process

    @property
    def extras(self) -> set[str]:
        """What its rollouts carry beside the usual."""
        return {name for update in (self.fresh, *self.replays) if update for name in update.data.extras}

    def for_playing(self) -> Model:
        """The model of an agent, which acts on the CPU in float32, whatever it was trained with.

        It has an algorithm of its own, since one may keep what it learns, and a trainer goes on changing that.
        """
        algorithm = type(self.algorithm)(self.config, self.interface.actions)
        factory = replace(self.factory, device=CPU, half=False)
        return replace(self, algorithm=algorithm, factory=factory, fresh=None, replays=(), batch_update=None)

    @property
    def keeps_rollouts_resident(self) -> bool:
        """Whether an actor thread's rollouts stay on the device: they are large, and nothing reads them on the host."""
        samplers = [update.data for update in (self.fresh, *self.replays) if update]
        large = self.interface.has_images and self.config.envs_per_thread <= _MOST_RESIDENT_COLUMNS
        return large and self.config.bonus == "none" and all(type(one) in (Fresh, Recent) for one in samplers)

    def use_xla(self, *, despite_convolutions: bool) -> bool:
        """On a CPU, XLA wins where calls are small, and loses to TensorFlow's own kernels in convolving a batch."""
        if not self.factory.spec.xla:
            return False
        if self.config.xla is not None:
            return self.config.xla
        convolves = self.interface.has_images or self.factory.boards
        return is_gpu(self.factory.device) or not convolves or despite_convolutions

    def blank_observation(self, *leading: int) -> Observation:
        parts = self.interface.parts.items()
        return {name: np.full((*leading, *part.shape), name == MASK, part.dtype) for name, part in parts}

    def compile_act(self, network: Network, batch: int, *, shown: bool = False, seen: bool = False) -> Compiled:
        """(observation, state, noise) -> the fields of a `PolicyStep`. Training has no use for what is `shown`.

        With `seen`, the observation takes the place of that, and stays on the device.
        """

        def act(observation: Any, state: State, noise: Any) -> PolicyStep:
            step = self.algorithm.policy.step(network, observation, state, noise)
            after = self.factory.after_action(step.state, step.actions)
            return step._replace(state=after, shown=observation if seen else step.shown if shown else {})

        xla = self.use_xla(despite_convolutions=batch < 8)
        return Compiled(act, *self.blank_inputs(network, batch), device=self.factory.device, xla=xla, fetch=range(4))

    def blank_inputs(self, network: Network, batch: int) -> tuple[Any, ...]:
        """For the call that `compile_act` gives."""
        return (
            self.blank_observation(batch),
            network.initial_state(batch),
            self.algorithm.policy.noise(GREEDY, batch, None),
        )

    def act(
        self, call: Compiled, observation: Observation, state: State, random: Random, progress: ThreadProgress | None
    ) -> PolicyStep:
        """One step of the policy. All but what is shown comes as arrays."""
        noise = self.algorithm.policy.noise(random, call.outputs.values.shape[0], progress)
        step = PolicyStep._make(call(observation, state, noise))
        if not np.isfinite(step.parameters).all():
            raise FloatingPointError("the policy holds NaN or infinity, so no action was played")
        return step


def make_model(config: Config, interface: Interface, device: str, encoder: Any = None) -> Model:
    """`encoder` is the user's Keras layer, or a function that returns one."""
    algorithm = entry_of(config).load()(config, interface.actions)
    parts = {name: part for name, part in interface.parts.items() if name != MASK}
    half = has_fast_bfloat16(device) if config.mixed_precision is None else config.mixed_precision
    custom = None
    if encoder is not None:
        from a3c.networks.keras_encoder import KerasEncoder  # Keras takes seconds to import

        with tf.device(device):
            custom = KerasEncoder(encoder, parts, config.seed or 0)
    factory = NetworkFactory(config, parts, interface.actions, algorithm.network(), device, half, custom)
    model = Model(config, interface, algorithm, factory)
    if isinstance(updates := algorithm.updates(), BatchUpdate):
        return replace(model, batch_update=updates)
    first, *rest = updates
    fresh = first if isinstance(first.data, Fresh) else None
    replays = first._replace(repeats=first.repeats - bool(fresh)), *rest
    return replace(model, fresh=fresh, replays=tuple(update for update in replays if update.repeats))


def find_encoder(encoder: Any, snapshot: Snapshot | None) -> Any:
    """The user's Keras encoder, which may be a file's name, or else the one that the snapshot describes, if any."""
    if encoder is not None:
        return from_file(encoder) if isinstance(encoder, str) else encoder
    if snapshot is None or snapshot.config.encoder != "custom":
        return None
    from a3c.networks.keras_encoder import rebuild  # Keras takes seconds to import

    return rebuild(snapshot.encoder)
