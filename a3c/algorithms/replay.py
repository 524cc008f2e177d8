"""The sampler of a replay memory, which all threads fill and draw single steps from."""

import contextlib
import logging
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from a3c.algorithms.requirements import require, require_threads
from a3c.algorithms.samplers import Feed, Sampler
from a3c.settings.config import Config, setting
from a3c.settings.errors import ConfigError
from a3c.settings.memory import require_memory
from game.interface import Interface
from game.observations import MASK
from trainer.errors import DamagedCheckpointError
from trainer.memory import replay_file
from trainer.memory.delayed_returns import DelayedReturns
from trainer.memory.prefetcher import Prefetcher
from trainer.memory.replay_memory import Layout, ReplayMemory, Stack, Transitions
from trainer.rollout import Rollout
from trainer.system.free_memory import free_bytes

log = logging.getLogger("a3c")

_DEFAULT_BYTES = 2**30
_LONGEST_EPISODE = 30_000  # whose every step gets a Monte-Carlo return


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(Config):
    memory_size: int = setting(100_000, "steps in the replay memory", low=1, high=10**12)
    memory_start: int = setting(1000, "steps that it must hold before it is learned from", low=0, high=10**12)
    memory_batch: int = setting(32, "steps in a batch from it", low=1, high=16_384)
    memory_updates: int = setting(1, "updates from it after each rollout", low=1, high=256)
    n_step: int = setting(1, "rewards in a replayed step's target", low=1, high=1000)
    save_memory: bool = setting(False, "write it to disk when training stops, for a resume")


@dataclass(frozen=True, kw_only=True)
class TargetSettings(Config):
    target_every: int = setting(10_000, "steps between copies to the target network", low=1, high=10**12)


@dataclass(eq=False)
class Replay(Sampler):
    config: ReplaySettings
    horizon: float = 0  # each step also gets its return over this many steps, once that is known
    # With a horizon, `note` gives the value of a rollout's step (t, column) and a note, which `returned` gets back.
    note: Callable[[Rollout, int, int], tuple[float, Any]] = lambda rollout, t, column: (0.0, None)
    returned: Callable[[list[Any], list[float]], None] = lambda notes, returns: None
    beside: tuple[str, int] | None = None  # a setting, and the bytes that the algorithm needs for it
    memory: ReplayMemory | None = None  # from the first call to `train` on
    extras = ("final",)

    def feed(self, thread: int, random: np.random.Generator) -> Feed:
        memory, width = self.memory, self.config.envs_per_thread
        assert memory is not None
        delays: list[DelayedReturns[Any]] = [
            DelayedReturns(self.config.gamma, self.horizon, _LONGEST_EPISODE) for _ in range(width)
        ]

        def add(rollout: Rollout) -> None:
            positions = memory.append(thread * width, rollout)
            ended, done = rollout.terminated | rollout.truncated, []
            for (t, column), position in np.ndenumerate(positions) if self.horizon else ():
                if not rollout.counted[t, column]:
                    continue
                value, note = self.note(rollout, t, column)
                final = float(rollout.final_values[t, column]) if ended[t, column] else None
                step = thread * width + column, int(position), note
                done += delays[column].add(step, value, float(rollout.rewards[t, column]), final)
            if done:
                steps, returns = zip(*done, strict=True)
                streams, places, notes = zip(*steps, strict=True)
                self.returned(list(notes), list(returns))
                memory.set_returns(np.array(streams), np.array(places), np.array(returns))

        return Feed(add, self._prefetcher.take)

    def blank(self, rollout: Rollout, interface: Interface) -> Transitions:
        return self.layout(interface).blank_batch(self.config.memory_batch)

    def layout(self, interface: Interface) -> Layout:
        parts = {
            name: Stack(part.shape, part.dtype, 1 if name == MASK else self.config.frame_stack)
            for name, part in interface.parts.items()
        }
        actions = interface.actions
        return Layout(parts, actions.sample_shape[0], interface.pads_with_zeros, actions.sample_dtype)

    def check(self, route: str | None) -> None:
        require(self.config, "lstm", False, "it learns from single steps; use frame_stack instead")
        require_threads(self.config, route, "its replay memory needs each environment's steps unbroken, in one process")

    def fit(self, config: Any, interface: Interface, size: int, given: Collection[str]) -> tuple[Config, int]:
        slot = self.layout(interface).slot_bytes
        # Each environment's ring must hold a stack, a target's steps, and those played before the target is known.
        least = config.threads * config.envs_per_thread * (config.frame_stack + config.n_step + config.t_max)
        if "memory_size" not in given:
            room = min(_DEFAULT_BYTES, free_bytes() // 2) // slot
            config = replace(config, memory_size=max(min(config.memory_size, room), least))
        if config.memory_size < least:
            raise ConfigError(
                f"memory_size must be at least {least:,} for these environments, got {config.memory_size}"
            )
        batches = config.memory_updates + 2 + 4 * config.threads  # those that wait, and each thread's float32 copy
        needs = dict([self.beside] if self.beside else [], memory_size=config.memory_size * slot)
        needs["memory_batch"] = 2 * batches * config.memory_batch * config.frame_stack * slot
        require_memory(sum(needs.values()), "replay", config, max(needs, key=needs.__getitem__), "lower it")
        return config, 0

    @contextlib.contextmanager
    def opened(self, interface: Interface, folder: Path, step: int) -> Iterator[None]:
        config, path = self.config, folder / replay_file.NAME
        streams = (config.threads or 1) * config.envs_per_thread
        self.memory = memory = self.memory or ReplayMemory(self.layout(interface), config.memory_size, streams)
        if step and not len(memory):
            self._refill(memory, path)
        memory.cut()
        random = np.random.default_rng([config.seed or 0, step, 4])
        own_returns = 0 < self.horizon < math.inf  # they take the place of the n-step target

        def draw() -> Transitions | None:
            if len(memory) < min(config.memory_start, config.memory_size):
                return None
            steps = 1 if own_returns else config.n_step
            return memory.sample(
                config.memory_batch, random, gamma=config.gamma, n_step=steps, with_returns=own_returns
            )

        self._prefetcher = Prefetcher(draw, config.memory_updates + 1)
        try:
            yield
        finally:
            self._prefetcher.close()
            if config.save_memory:
                replay_file.write_memory(path, memory)

    def _refill(self, memory: ReplayMemory, path: Path) -> None:
        try:
            if path.exists():
                replay_file.read_memory(path, memory)
        except DamagedCheckpointError as error:
            log.warning("%s", error)
        if len(memory):
            log.info("the replay memory holds %s saved steps", f"{len(memory):,}")
        else:
            hint = "it is saved when training stops" if self.config.save_memory else "save_memory keeps it"
            log.warning("the replay memory is refilling, and is not learned from until it has enough; %s", hint)
