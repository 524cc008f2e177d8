"""Fits a run to the machine: its cores, and the memory that the networks, rollouts and replay may take."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from a3c.algorithms.batch_update import BatchUpdate
from a3c.algorithms.protocol import Algorithm
from a3c.networks.network import NetworkFactory, NetworkSpec
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from a3c.settings.memory import require_memory
from game.interface import Interface
from game.observations import MASK
from game.sources.files import is_file
from trainer.system.cores import usable_cores

MAX_ENVIRONMENTS = 4096
MAX_PROCESSES = 256
MAX_ROLLOUT_BYTES = 4 * 2**30
_SMALL_UNITS = 256
_MOST_ATARI_THREADS = 6
_GLOBAL_COPIES = 10  # of the weights: themselves, the optimizer's two slots, and all that twice more for a checkpoint
_THREAD_COPIES = 4  # the local network, its gradients, their sums, and those clipped


def default_threads(atari: bool, cores: int | None = None) -> int:
    """More would only make gradients staler. Python games share the GIL, and gain less than Atari does."""
    cores = cores or usable_cores()
    if atari:
        return min(cores + 1, _MOST_ATARI_THREADS)  # the spare one fills the gaps as threads hand over to emulators
    return min(cores, 4)


def emulator_threads(config: Config) -> int:
    """For each actor thread's Atari games. They take the cores that are left over, which changes no step."""
    cores = 1 if config.ray else usable_cores()
    return math.ceil(cores / max(config.threads or 1, _MOST_ATARI_THREADS))


def wanted_device(config: Config, interface: Interface) -> str:
    """A small network without images is done on a CPU before a call would have reached a GPU."""
    own = config.encoder == "custom" or is_file(config.encoder)
    small = max(config.hidden_size or 0, config.lstm * config.lstm_size) <= _SMALL_UNITS
    return "cpu" if config.device == "auto" and small and not (own or interface.has_images) else config.device


def fixed_by_game(given: dict[str, Any], copies: int | None, *, borrowed: bool) -> dict[str, Any]:
    """A vector environment has its own number of `copies`, and of the user's own instance there is only one."""
    fixed: dict[str, Any] = {}
    if copies or borrowed:
        fixed |= {"envs_per_thread": copies or 1, "env_processes": False}
    if borrowed:
        fixed |= {"threads": 1, "eval_every": None, "video_every": None, "ray": None}
    for name, value in fixed.items():
        if given.get(name) not in (None, value):
            cause = (
                "an environment that is made already; pass a function that makes one"
                if borrowed
                else "this vector environment"
            )
            raise ConfigError(f"{name} must be {str(value).lower() if value is not None else 'left out'} for {cause}")
    return fixed


def fit_size(
    config: Config,
    interface: Interface,
    algorithm: Algorithm,
    given: Collection[str],
    *,
    has_learner: bool,
    learns: bool = True,
) -> Config:
    """Lets the samplers shorten what the preset gave them for large observations, and refuses what is too large."""
    assert config.threads
    count = config.threads * config.envs_per_thread
    limit = MAX_PROCESSES if config.env_processes else MAX_ENVIRONMENTS
    if count > limit:
        raise ConfigError(f"threads x envs_per_thread must be at most {limit}, got {count}")
    step_bytes = sum(math.prod(part.shape) * np.dtype(part.dtype).itemsize for part in interface.parts.values())
    policy_bytes = 4 * (math.prod(algorithm.policy.shape) + interface.actions.sample_shape[0])
    shrink = f"the {'observation' if step_bytes > policy_bytes else 'action space'}"
    step_bytes += policy_bytes
    trajectory_bytes = (config.t_max + 1) * step_bytes
    learned, waiting = count * trajectory_bytes, 0  # a rollout for each thread
    updates = algorithm.updates() if learns else ()
    if isinstance(updates, BatchUpdate):
        learned, updates = max(learned, updates.steps * step_bytes), ()
    if has_learner:
        batch, queue = config.trajectories_in_batch, config.trajectories_in_queue
        if queue < batch:
            raise ConfigError(f"queue_size must be at least batch_size ({batch}), got {queue}")
        learned, waiting = batch * trajectory_bytes, (count + queue) * trajectory_bytes
    needed = waiting + 5 * learned  # the network works on a float32 copy of the rollout in hand
    for sampler in dict.fromkeys(update.data for update in updates if update.repeats):
        config, held = sampler.fit(config, interface, learned, given)
        needed += held * learned
    if needed > MAX_ROLLOUT_BYTES:
        raise ConfigError(
            f"the rollouts would take {needed / 2**30:.1f} GiB, over the limit of {MAX_ROLLOUT_BYTES // 2**30}; "
            f"lower t_max, threads, envs_per_thread{', batch_size, queue_size' * has_learner} or replay_window, "
            f"or shrink {shrink}"
        )
    _check_networks(config, interface, algorithm.network())
    return config


def _check_networks(config: Config, interface: Interface, spec: NetworkSpec) -> None:
    """Layers of the user's own are left out, as they may need TensorFlow."""
    assert config.threads
    if config.encoder == "custom" or is_file(config.encoder):
        return
    if not getattr(spec.own_layers, "__module__", "").startswith("a3c."):
        spec = spec._replace(own_layers=None)
    parts = {name: part for name, part in interface.parts.items() if name != MASK}
    counts = NetworkFactory(config, parts, interface.actions, spec, "").count_weights()
    weights, largest = sum(counts.values()), max(counts, key=counts.__getitem__)
    setting = "lstm_size" if "lstm" in largest else "hidden_size" if config.hidden_size else "threads"
    shrink = "action space" if largest.startswith("heads/") else "observation"
    pooled = 3 * config.pool_size if config.opponents == "pool" else 0
    needed = 4 * weights * (_GLOBAL_COPIES + _THREAD_COPIES * config.threads + pooled)
    require_memory(needed, f"networks of {weights:,} weights", config, setting, f"lower it, or shrink the {shrink}")
