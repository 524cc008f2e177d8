"""The built-in encoders: from scaled observations to one feature vector."""

from __future__ import annotations  # evaluating a field's annotation would import TensorFlow

import math
from collections.abc import Callable
from typing import NamedTuple

from a3c.networks.layers import RELU_GAIN, RELU_OFFSET, Layer, Layers, layer_norm
from a3c.settings.config import Config
from a3c.settings.errors import ConfigError
from game.observations import Part
from trainer.compute.lazy import tf


class Encoder(NamedTuple):
    encode: Callable[[dict[str, tf.Tensor]], tf.Tensor]  # parts [N, ...] to [N, size]
    size: int


class _Design(NamedTuple):
    convolutions: tuple[tuple[int, int, int], ...]  # filters, size, stride
    units: int
    residual: bool = False  # each convolution keeps the size, and is followed by pooling and two residual blocks


_DESIGNS = {
    "nips": _Design(((16, 8, 4), (32, 4, 2)), 256),  # Mnih 2013, and the A3C paper
    "nature": _Design(((32, 8, 4), (64, 4, 2), (64, 3, 1)), 512),  # Mnih 2015
    "residual": _Design(((16, 3, 1), (32, 3, 1), (32, 3, 1)), 256, residual=True),  # Espeholt 2018, the deep one
    "compact": _Design(((16, 6, 4), (32, 4, 2)), 128),
    "tiny": _Design(((16, 3, 1), (32, 3, 2)), 128),
}
_MLP_UNITS = 64
_LARGEST_SIDE = 128  # `auto` averages larger images down


def build_encoder(layers: Layers, name: str, parts: dict[str, Part], config: Config, half: bool) -> Encoder:
    """Each image gets a branch, and all other parts share one. `half` convolves in bfloat16."""
    images = {key: part for key, part in parts.items() if part.kind == "image" and config.encoder != "mlp"}
    if not images and config.encoder in _DESIGNS:
        raise ConfigError(f"the {config.encoder} encoder reads images, and the observation has none; use mlp")
    branches = [_image_branch(layers, f"{name}/{key}", key, part, config, half) for key, part in images.items()]
    if others := {key: part for key, part in parts.items() if key not in images}:
        branches.append(_vector_branch(layers, f"{name}/mlp", others, config))
    if len(branches) == 1:
        return branches[0]
    # One more layer, so that the policy can depend on how the branches combine.
    size = max(branch.size for branch in branches)
    join = layers.dense(f"{name}/join", sum(branch.size for branch in branches), size, RELU_GAIN)
    return Encoder(lambda x: activated(join(tf.concat([b.encode(x) for b in branches], 1)), config), size)


def activated(x: tf.Tensor, config: Config) -> tf.Tensor:
    return getattr(tf.nn, config.activation)(x)


def _vector_branch(layers: Layers, name: str, parts: dict[str, Part], config: Config) -> Encoder:
    units = config.hidden_size or _MLP_UNITS
    widths = {key: math.prod(part.shape) for key, part in parts.items()}
    sizes = [sum(widths.values()), *[units] * config.depth]
    denses = [
        layers.dense(f"{name}/dense{index}", size, units, RELU_GAIN, 0.0 if index else RELU_OFFSET)
        for index, size in enumerate(sizes[:-1])
    ]

    def encode(inputs: dict[str, tf.Tensor]) -> tf.Tensor:
        x = tf.concat([tf.reshape(inputs[key], [-1, width]) for key, width in widths.items()], 1)
        for dense in denses:
            x = activated(layer_norm(dense(x)) if config.layer_norm and dense is denses[-1] else dense(x), config)
        return x

    return Encoder(encode, sizes[-1])


def _image_branch(layers: Layers, name: str, key: str, part: Part, config: Config, half: bool) -> Encoder:
    height, width, channels = part.shape
    choice, pool, scale = config.encoder, 1, 1
    if choice == "auto":
        pool = max(1, min(math.ceil(max(height, width) / _LARGEST_SIDE), min(height, width) // 7))
        height, width = math.ceil(height / pool), math.ceil(width / pool)
        choice = "tiny" if min(height, width) < 32 else "compact" if min(height, width) < 64 else "nips"
        scale = config.widen
    design = _DESIGNS[choice]
    convolutions: list[Layer] = []
    for index, (filters, size, stride) in enumerate(design.convolutions):
        if design.residual:
            convolutions.append(_residual_section(layers, f"{name}/section{index}", channels, filters, config))
            height, width, channels = math.ceil(height / 2), math.ceil(width / 2), filters
            continue
        if min(height, width) < size:
            raise ConfigError(f"a {part.shape[0]}x{part.shape[1]} image is too small for the {choice} encoder")
        convolutions.append(layers.convolution(f"{name}/conv{index}", channels, scale * filters, size, stride))
        height, width, channels = *(math.ceil((side - size) / stride) + 1 for side in (height, width)), scale * filters
    units = config.hidden_size or design.units
    dense = layers.dense(f"{name}/dense", height * width * channels, units, RELU_GAIN)

    def encode(inputs: dict[str, tf.Tensor]) -> tf.Tensor:
        x = inputs[key] if pool == 1 else tf.nn.avg_pool2d(inputs[key], pool, pool, "SAME")
        x = tf.cast(x, tf.bfloat16) if half else x
        for convolution in convolutions:
            x = convolution(x) if design.residual else activated(convolution(x), config)
        x = activated(x, config) if design.residual else x
        x = dense(tf.cast(tf.reshape(x, [-1, height * width * channels]), tf.float32))
        return activated(layer_norm(x) if config.layer_norm else x, config)

    return Encoder(encode, units)


def _residual_section(layers: Layers, name: str, channels: int, filters: int, config: Config) -> Layer:
    """A 3x3 convolution, pooling to half the size, and two blocks that each add two more convolutions."""
    entry = layers.padded_convolution(f"{name}/conv", channels, filters, 1.0)
    # Each block starts out adding little, or six of them would magnify the features many times.
    blocks = [
        (
            layers.padded_convolution(f"{block}a", filters, filters),
            layers.padded_convolution(f"{block}b", filters, filters, 0.3),
        )
        for block in (f"{name}/block0", f"{name}/block1")
    ]

    def section(x: tf.Tensor) -> tf.Tensor:
        x = tf.nn.max_pool2d(entry(x), 3, 2, "SAME")
        for first, second in blocks:
            x += second(activated(first(activated(x, config)), config))
        return x

    return section
