"""The shared optimizer that the settings ask for."""

from a3c.networks.network import Network
from a3c.settings.config import Config
from trainer.compute.muon import Muon
from trainer.compute.optimizers import Adam, Adamax, Momentum, RMSProp, SharedOptimizer, UpdateRule


def make_optimizer(config: Config, network: Network) -> SharedOptimizer:
    rule, hidden = _rule(config), _hidden_kernels(network)
    muon = Muon(rule, config.orthogonal_momentum, config.orthogonal_rate)
    own_rules = dict.fromkeys(hidden, muon) if config.orthogonal_rate else {}
    return SharedOptimizer(rule, network.trainable, own_rules, dict.fromkeys(hidden, config.weight_decay))


def _rule(config: Config) -> UpdateRule:
    if config.optimizer == "rmsprop":
        return RMSProp(config.rmsprop_decay, config.rmsprop_epsilon, config.rmsprop_initial)
    return {"adam": Adam, "adamax": Adamax, "momentum": Momentum}[config.optimizer](config.momentum)


def _hidden_kernels(network: Network) -> list[str]:
    """Those of the encoders. A head's outputs differ in meaning and in size, so they must not be evened out."""
    return [name for name in network.trainable if name.split("/")[0] in network.towers and name.endswith("/kernel")]
