"""Several arrays as one, since each copy to or from a GPU has a price of its own, however small it is."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

_WORD = 4


class Packing:
    """Their bytes, one array after the other, as a vector of float32. Nothing computes with those words."""

    def __init__(self, specs: Sequence[tf.TensorSpec]) -> None:
        self._specs = specs
        self._words = [math.ceil(spec.shape.num_elements() * spec.dtype.size / _WORD) for spec in specs]
        self.spec = tf.TensorSpec((sum(self._words),), tf.float32)
        layout = {
            "names": [str(index) for index in range(len(specs))],
            "formats": [(spec.dtype.as_numpy_dtype, tuple(spec.shape)) for spec in specs],
            "offsets": [_WORD * sum(self._words[:index]) for index in range(len(specs))],
            "itemsize": _WORD * sum(self._words),
        }
        self._record = np.dtype(layout)  # type: ignore[call-overload]

    def pack(self, arrays: Sequence[Any]) -> np.ndarray:
        return np.array([tuple(map(np.asarray, arrays))], self._record).view(np.float32)

    def unpack(self, words: np.ndarray) -> list[np.ndarray]:
        record = words.view(self._record).reshape(())
        return [record[name] for name in self._record.names]

    def pack_tensors(self, tensors: Sequence[tf.Tensor]) -> tf.Tensor:
        """Only of types that are a word wide."""
        return tf.concat([tf.reshape(tf.bitcast(tensor, tf.float32), [-1]) for tensor in tensors], 0)

    def unpack_tensors(self, words: tf.Tensor) -> list[tf.Tensor]:
        return [_read(part, spec) for part, spec in zip(tf.split(words, self._words), self._specs, strict=True)]


def _read(words: tf.Tensor, spec: tf.TensorSpec) -> tf.Tensor:
    if spec.dtype.size > _WORD:
        words = tf.reshape(words, (-1, spec.dtype.size // _WORD))
    flat = tf.reshape(tf.bitcast(words, tf.uint8 if spec.dtype.is_bool else spec.dtype), [-1])
    return tf.cast(tf.reshape(flat[: spec.shape.num_elements()], spec.shape), spec.dtype)
