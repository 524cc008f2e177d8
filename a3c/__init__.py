"""Threaded A3C on TensorFlow. See docs/usage.md."""

import importlib
from typing import TYPE_CHECKING, Any

from a3c._siblings import check_siblings

check_siblings()

if TYPE_CHECKING:
    from a3c.agent.agent import Agent
    from a3c.agent.evaluation import Evaluation, evaluate
    from a3c.agent.loading import load_agent
    from a3c.launch.full_config import Config
    from a3c.learning.actor_thread import A3CActorThread
    from a3c.networks.network import A3CFFNetwork, A3CLSTMNetwork
    from a3c.pull.session import Session
    from a3c.training.trainer import A3CTrainer, Trainer, TrainResult
    from game.state import GameState
    from trainer.compute.accum_trainer import AccumTrainer
    from trainer.errors import TrainingError
    from trainer.progress import Episode, Update
    from trainer.schedules import log_uniform

# Each name is imported on first use, so that `--help` and a mistyped setting need not wait for TensorFlow.
_HOMES = {
    "a3c.learning.actor_thread": ("A3CActorThread",),
    "a3c.agent.agent": ("Agent",),
    "a3c.launch.full_config": ("Config",),
    "a3c.agent.evaluation": ("Evaluation", "evaluate"),
    "a3c.agent.loading": ("load_agent",),
    "a3c.networks.network": ("A3CFFNetwork", "A3CLSTMNetwork"),
    "a3c.pull.session": ("Session",),
    "a3c.training.trainer": ("A3CTrainer", "Trainer", "TrainResult"),
    "game.state": ("GameState",),
    "trainer.compute.accum_trainer": ("AccumTrainer",),
    "trainer.errors": ("TrainingError",),
    "trainer.progress": ("Episode", "Update"),
    "trainer.schedules": ("log_uniform",),
}

__all__ = [
    "A3CActorThread",
    "A3CFFNetwork",
    "A3CLSTMNetwork",
    "A3CTrainer",
    "AccumTrainer",
    "Agent",
    "Config",
    "Episode",
    "Evaluation",
    "GameState",
    "Session",
    "TrainResult",
    "Trainer",
    "TrainingError",
    "Update",
    "evaluate",
    "load_agent",
    "log_uniform",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'a3c' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
