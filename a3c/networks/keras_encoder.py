"""A user's Keras layer or model as the encoder."""

import json
import logging
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from a3c.networks.encoders import Encoder
from a3c.networks.layers import Layers
from a3c.settings.errors import ConfigError
from game.observations import Part

log = logging.getLogger("a3c")

# Keras can import and run whatever a layer's description names. Only these are rebuilt from a checkpoint.
_SAFE_MODULES = {None, "keras", "keras.layers", "keras.initializers", "keras.src.models.functional"}
_SAFE_CLASSES = {
    *("Sequential", "Functional", "InputLayer", "DTypePolicy", "__keras_tensor__", "__tuple__"),
    *("Dense", "Conv1D", "Conv2D", "SeparableConv2D", "DepthwiseConv2D", "Flatten", "Reshape", "Permute"),
    *("MaxPooling2D", "AveragePooling2D", "GlobalAveragePooling2D", "GlobalMaxPooling2D", "ZeroPadding2D"),
    *("Activation", "ReLU", "LeakyReLU", "ELU", "Add", "Concatenate", "Multiply", "Rescaling", "Dropout"),
    *("LayerNormalization", "GroupNormalization", "BatchNormalization"),
    *("Zeros", "Ones", "Constant", "Orthogonal", "RandomNormal", "RandomUniform", "VarianceScaling"),
    *("GlorotUniform", "GlorotNormal", "HeUniform", "HeNormal", "LecunUniform", "LecunNormal"),
}


class KerasEncoder:
    """The layer gives the computation and the starting weights. Each network keeps its own copy of those."""

    def __init__(self, source: Any, parts: dict[str, Part], seed: int) -> None:
        """`source` is a layer, or a function that returns one."""
        self._parts, outer_state = parts, random.getstate()
        random.seed(seed)  # Keras seeds its initialisers from here
        try:
            self._layer = source if isinstance(source, keras.Layer) else source()
            if not isinstance(self._layer, keras.Layer):
                raise TypeError(f"expected a Keras layer or model, got {type(self._layer).__name__}")
            features = self._layer(_unwrap({name: tf.zeros((2, *part.shape)) for name, part in parts.items()}))
            self._size = int(np.prod(features.shape[1:]))
        except (TypeError, ValueError, AttributeError) as error:
            shapes = _unwrap({name: ("batch", *part.shape) for name, part in parts.items()})
            raise ConfigError(f"the encoder must turn {shapes} into one tensor of features: {error}") from error
        finally:
            random.setstate(outer_state)

    def check_trainable(self, *, stored: bool) -> None:
        """Refuses layers that have a training mode, as they are never called in it. A `stored` run gets a warning."""
        noise = np.random.default_rng(0)
        inputs = _unwrap({name: noise.random((8, *p.shape), np.float32) for name, p in self._parts.items()})
        results = []
        for training in False, True:
            with keras.StatelessScope():
                outputs = [
                    self._layer(inputs, training=training),
                    *(v.value for v in self._layer.non_trainable_variables),
                ]
                results.append([np.asarray(output) for output in outputs])
        if all(np.array_equal(played, trained, equal_nan=True) for played, trained in zip(*results, strict=True)):
            return
        fault = "the encoder has layers that act otherwise in training, such as batch normalisation or dropout"
        if not stored:
            raise ConfigError(
                f"{fault}. A policy must be the same when it plays and when it learns, so use LayerNormalization or "
                "GroupNormalization and no dropout, or freeze a trained BatchNormalization with trainable=False"
            )
        log.warning("%s; they stay frozen, as they have been in this run", fault)

    def build(self, layers: Layers, name: str) -> Encoder:
        trained = [
            layers.variable(f"{name}/custom/{index}", variable.numpy())
            for index, variable in enumerate(self._layer.trainable_variables)
        ]
        fixed = [
            layers.variable(f"{name}/custom/fixed{index}", variable.numpy(), trainable=False)
            for index, variable in enumerate(self._layer.non_trainable_variables)
        ]

        def encode(inputs: dict[str, tf.Tensor]) -> tf.Tensor:
            features, _ = self._layer.stateless_call(trained, fixed, _unwrap(inputs))
            return tf.cast(tf.reshape(features, [-1, self._size]), tf.float32)

        return Encoder(encode, self._size)

    def description(self) -> dict[str, Any] | None:
        """The layers as JSON, or None if rebuilding them would take the user's code."""
        try:
            described = json.loads(json.dumps(keras.saving.serialize_keras_object(self._layer), allow_nan=False))
        except NotImplementedError, TypeError, ValueError:
            return None
        return described if _is_safe(described) else None


def rebuild(description: dict[str, Any] | None) -> Callable[[], Any]:
    """Returns a function that creates the layer, which `KerasEncoder` calls on the network's device."""
    if description is None or not _is_safe(description):
        raise ConfigError(
            "this agent's encoder has layers of its own, and a checkpoint never runs code; "
            "pass --encoder my_file.py:Name, or in Python load_agent(path, encoder=...)"
        )
    return partial(keras.saving.deserialize_keras_object, description, safe_mode=True)


def _is_safe(value: Any) -> bool:
    if isinstance(value, list):
        return all(map(_is_safe, value))
    if not isinstance(value, dict):
        return True
    if "class_name" in value or "module" in value:
        named = value.get("class_name") in _SAFE_CLASSES and value.get("module") in _SAFE_MODULES
        if not named or value.get("registered_name") not in (None, value["class_name"]):
            return False
    return all(map(_is_safe, value.values()))


def _unwrap(parts: dict[str, Any]) -> Any:
    return next(iter(parts.values())) if len(parts) == 1 else parts
