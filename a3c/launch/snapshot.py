"""What a checkpoint holds. docs/formats.md describes it for readers outside this code."""

import ast
import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from a3c.algorithms import ALGORITHMS
from a3c.launch.full_config import SETTINGS, Config, make_config, settings_of
from a3c.settings import config as shared
from a3c.settings.checking import SHARED, check_settings
from game.space_json import space_from_json, space_to_json
from trainer.errors import RunInputError
from trainer.storage.checkpoint_file import Checkpoint, joined, section


class Origin(NamedTuple):
    """What tells apart two environments of one name. Both are empty for a registered id."""

    file: str
    description: str


@dataclass(frozen=True)
class Snapshot:
    config: shared.Config
    given: list[str]  # the settings that the user chose
    origin: Origin
    observation_space: spaces.Space
    action_space: spaces.Space
    atari: bool
    encoder: dict[str, Any] | None  # a custom encoder's layers, if they are safe to rebuild
    progress: dict[str, Any]
    network: dict[str, np.ndarray]
    optimizer: dict[str, np.ndarray]
    evaluation: float | None = None  # the mean score of these very weights, if they were evaluated
    path: Path | None = None  # where it was read from
    stores: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)  # dictionaries, the density model
    unread_settings: dict[str, Any] = dataclasses.field(default_factory=dict)  # until the user names their algorithm

    @property
    def step(self) -> int:
        return self.progress["step"]

    @property
    def algorithm_state(self) -> dict[str, np.ndarray]:
        return section(self.stores, "algorithm")

    def to_checkpoint(self) -> Checkpoint:
        arrays = joined({"network": self.network, "optimizer": self.optimizer, "stores": self.stores})
        metadata: dict[str, Any] = {
            "config": dataclasses.asdict(self.config),
            "given": self.given,
            "origin": self.origin._asdict(),
            "observation_space": space_to_json(self.observation_space),
            "action_space": space_to_json(self.action_space),
            "atari": self.atari,
            "encoder": self.encoder,
            "progress": self.progress,
            "evaluation": self.evaluation,
        }
        # In JSON a key becomes text and a tuple a list, so such a setting is also stored as a Python literal.
        exact = {name: repr(x) for name, x in metadata["config"].items() if json.loads(json.dumps(x)) != x}
        return Checkpoint(arrays, metadata | ({"exact": exact} if exact else {}))

    @classmethod
    def from_checkpoint(cls, path: Path, checkpoint: Checkpoint) -> Snapshot:
        try:
            return cls.from_parts(checkpoint, path)
        except (KeyError, TypeError, ValueError) as error:
            raise RunInputError(f"{path} is not a checkpoint that this release reads: {error}") from error

    @classmethod
    def from_parts(cls, checkpoint: Checkpoint, path: Path | None = None) -> Snapshot:
        metadata = checkpoint.metadata
        stored = dict(metadata["config"])
        try:
            stored |= {name: ast.literal_eval(text) for name, text in dict(metadata.get("exact", {})).items()}
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise ValueError("a setting is not plain data") from error
        if entry := ALGORITHMS.get(stored.get("algorithm", Config.algorithm)):
            config, unread = make_config(entry, check_settings(stored, SETTINGS | settings_of([entry]))), {}
        else:
            unread = {name: stored.pop(name) for name in stored.keys() - SHARED}
            config = Config(**check_settings(stored, SHARED))
        return cls(
            config,
            metadata["given"],
            Origin(**metadata["origin"]),
            space_from_json(metadata["observation_space"]),
            space_from_json(metadata["action_space"]),
            metadata["atari"],
            metadata["encoder"],
            metadata["progress"],
            section(checkpoint.arrays, "network"),
            section(checkpoint.arrays, "optimizer"),
            metadata["evaluation"],
            path,
            section(checkpoint.arrays, "stores"),
            unread,
        )
