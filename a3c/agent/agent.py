"""A trained policy that plays one environment."""

import contextlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from a3c.acting.batch_runner import BatchRunner
from a3c.acting.model import Model
from a3c.acting.policy_runner import new_runner
from a3c.export.formats import export
from a3c.launch.snapshot import Snapshot
from a3c.settings.config import Config
from game.errors import BadStepError
from game.source import Game
from game.sources.wrappers import Wrapper
from trainer.compute.variables import write_variables


class Agent:
    """Takes and gives what the environment does. Get one from `load_agent` or `Trainer.agent`."""

    def __init__(
        self, model: Model, snapshot: Snapshot, game: Callable[[], Game], wrappers: Sequence[Wrapper] = ()
    ) -> None:
        self.config: Config = model.config
        self.step = snapshot.step  # how long it was trained
        self.runner = new_runner(model.for_playing())  # for the viewer and the server; not of the public interface
        self._game, self._wrappers = game, wrappers
        self._load(snapshot)

    def make_env(self, *, render: bool = True) -> gym.Env[Any, Any]:
        """A new environment, seen as in training. `render()` returns a picture, if the game can draw one."""
        return self._game().make_env(render)

    def reset(self, *, seed: int | None = None, rows: Any = None) -> None:
        """Forgets the last episode. Call it before each new one. `seed` makes the sampling repeatable.

        In a batch, `rows` says whose episodes begin, as indices or as a truth value for each.
        """
        self.runner.reset_state()
        self._batch.reset_state(rows)
        if seed is not None:
            self.runner.random = np.random.default_rng(seed)

    def act(self, observation: Any, greedy: bool = False, *, action_mask: Any = None, batch: bool = False) -> Any:
        """Samples an action, or takes the likeliest. An agent trained with masks needs the environment's.

        A batch of observations gets a batch of actions. One of a single row needs `batch` to tell it from one alone.
        """
        count = self._batch.size_of(observation)
        if batch and not count:
            raise BadStepError(f"this is no batch of observations from {self.runner.model.interface.observation_space}")
        if count and not batch:
            with contextlib.suppress(BadStepError):
                self.runner.model.interface.observations.encode(observation)
                count = None
        if count:
            return self._batch.act(observation, count, action_mask, greedy)
        return self.runner.decide(self.runner.see(observation, action_mask), greedy).action

    def value(self, observation: Any, *, action_mask: Any = None) -> float:
        """The discounted return that it expects. It leaves the memory as it is, so ask before `act`.

        With an `action_mask`, a value method counts only the allowed actions.
        """
        mask = self.runner.model.interface.open_mask if action_mask is None else action_mask
        return self.runner.value(self.runner.see(observation, mask))

    def export(self, folder: str | os.PathLike[str], format: str = "savedmodel") -> None:
        """Writes a model that runs without us: "savedmodel", "onnx", "tflite" or "web". See docs/export.md."""
        export(self.runner, self.step, Path(folder).expanduser(), format)

    def _load(self, snapshot: Snapshot) -> None:
        write_variables(self.runner.network.variables, snapshot.network)
        self.runner.model.algorithm.restore(snapshot.algorithm_state)
        self._batch = BatchRunner(self.runner)
        self.reset()
