"""A copy of the global network's variables, for actors that cannot sync from it directly."""

from typing import Any, NamedTuple

import tensorflow as tf

from a3c.networks.network import Network
from trainer.compute.compiled import Compiled
from trainer.progress import ProgressSnapshot


class Weights(NamedTuple):
    version: int  # how many updates the global network has had
    values: dict[str, Any]  # tensors on its device, or arrays that came in a message
    progress: ProgressSnapshot


def compile_read(network: Network, device: str) -> Compiled:
    """() -> values."""

    def read() -> dict[str, tf.Tensor]:
        return {name: tf.identity(variable) for name, variable in network.variables.items()}

    return Compiled(read, device=device, xla=False)


def compile_load(network: Network, device: str) -> Compiled:
    """(values) -> nothing."""

    def load(values: dict[str, tf.Tensor]) -> tuple[()]:
        for name, variable in network.variables.items():
            variable.assign(values[name])
        return ()

    return Compiled(load, network.variables, device=device, xla=False)


def compile_load_progress(network: Network, device: str) -> Compiled:
    """(step and fraction) -> nothing."""

    def load_progress(progress: tf.Tensor) -> tuple[()]:
        network.progress.assign(progress)
        return ()

    return Compiled(load_progress, network.progress, device=device, xla=False)


def compile_renew_target(network: Network, device: str) -> Compiled:
    """() -> nothing."""

    def renew() -> tuple[()]:
        network.target.sync_from(network)
        return ()

    return Compiled(renew, device=device, xla=False)
