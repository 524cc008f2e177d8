"""Copies the weights of `init_from` into a new run's network."""

import logging

import numpy as np

from a3c.acting.model import Model
from a3c.launch.fine_tuning import source_refusal
from a3c.launch.resuming import differences
from a3c.launch.snapshot import Snapshot
from a3c.networks.network import Network
from game.sources.lookup import identity
from game.space_json import space_to_json
from trainer.storage.checkpoint_file import joined, section

log = logging.getLogger("a3c")

_OLD_ROLLOUTS = 100  # on another game, the running statistics so far count as this many


def take_weights(source: Snapshot, model: Model, network: Network) -> bool:
    """The encoders must fit. Other layers that do not, such as the head for other actions, begin anew.

    Returns whether what the source's algorithm keeps beside its network fits too.
    """
    config, before = model.config, source.config
    same_actions = space_to_json(source.action_space) == space_to_json(model.interface.action_space)
    same_game = identity(before.env) == identity(config.env) and not differences(before, config, ("env_kwargs",))
    arrays, new = _by_new_names(source, network.towers), []
    if not same_actions:
        arrays = {n: array for n, array in arrays.items() if not n.startswith("heads/") or n.startswith("heads/value/")}
    for name, variable in network.checkpointed.items():
        array = arrays.get(name.removeprefix("target/"))
        if array is not None and array.shape == tuple(variable.shape):
            variable.assign(array if same_game or not name.endswith("/batches") else np.minimum(array, _OLD_ROLLOUTS))
        elif name.partition("/")[0] in network.towers and "/lstm/" not in name:
            raise source_refusal(source, f"its encoder has no {name} of the shape {variable.shape}")
        elif name in network.trainable:
            new.append(name.rpartition("/")[0])
    log.info("starting from the weights of %s, trained for %s steps", source.path, f"{source.step:,}")
    if new:
        log.warning("these layers have no match there, and begin anew: %s", ", ".join(dict.fromkeys(new)))
    return not new and identity(config.algorithm) == identity(before.algorithm) and same_actions


def _by_new_names(source: Snapshot, towers: list[str]) -> dict[str, np.ndarray]:
    """Towers are named after their heads. The first, and any that the source lacks, get the source's first."""
    heads = sorted(name.partition("/")[0] for name in section(source.network, "heads"))
    acting = min(heads, key=lambda head: (head != "policy", head == "value"), default="shared")
    first = section(source.network, "shared" if source.config.shared_encoder else acting)
    others = {tower: section(source.network, tower) or first for tower in towers[1:]}
    return source.network | joined({towers[0]: first, **others})
