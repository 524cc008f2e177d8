"""The unit in which a network gives its values."""

from a3c.networks.network import Network
from a3c.settings.config import Config
from trainer.compute.lazy import tf

_LARGEST_SCALED = 500.0


def to_rewards(values: tf.Tensor, network: Network, config: Config) -> tf.Tensor:
    """From the network's unit to the game's."""
    return values * _reward_unit(network) if config.normalize_rewards else values


def from_rewards(rewards: tf.Tensor, network: Network, config: Config) -> tf.Tensor:
    return scaled(rewards, _reward_unit(network)) if config.normalize_rewards else rewards


def scaled(x: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """x / size. Until anything but zeros has been measured, only the sign is known."""
    return tf.where(size > 0, tf.clip_by_value(x / size, -_LARGEST_SCALED, _LARGEST_SCALED), tf.sign(x))


def _reward_unit(network: Network) -> tf.Tensor:
    """Makes returns about 5 in size. At 1, what one action changes drowns in the jitter of the value head."""
    return network.moments["return"].root_mean_square() / 5
