"""Distributions over actions. A sample is a function of the parameters and of noise that is handed in."""

import math
from typing import Any, Protocol

import numpy as np

from game.actions import ActionCodec, DiscreteActions, MixedActions
from trainer.compute.lazy import tf

FORBIDDEN = -1e30  # a masked logit or Q value. It is finite, so that a probability of 0 times it is 0
_LEAST_VARIANCE = 1e-4


class Random(Protocol):
    """The draws that a policy may make: those of NumPy's Generator, or of an exported graph."""

    def gumbel(self, *, size: tuple[int, ...]) -> Any: ...

    def standard_normal(self, size: tuple[int, ...], dtype: Any) -> Any: ...

    def random(self, size: tuple[int, ...]) -> Any: ...


class _Greedy:
    """Draws that make a policy take its likeliest action, and never explore."""

    def gumbel(self, *, size: tuple[int, ...]) -> np.ndarray:
        return np.zeros(size, np.float32)

    def standard_normal(self, size: tuple[int, ...], dtype: Any) -> np.ndarray:
        return np.zeros(size, dtype)

    def random(self, size: tuple[int, ...]) -> np.ndarray:
        return np.ones(size, np.float32)


GREEDY = _Greedy()


class Categorical:
    """D independent choices. The parameters are log-probabilities [..., D, K], padded to the largest K."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self._exists = np.arange(max(sizes)) < np.array(sizes)[:, None]
        self._sizes = np.array(sizes)
        self.shape: tuple[int, ...] = self._exists.shape
        self.feature_size = self._exists.size

    def parameters(self, outputs: tf.Tensor, mask: tf.Tensor | None) -> tf.Tensor:
        """outputs: [..., D x K]. mask: [..., D, K], true where an option is allowed."""
        logits = tf.reshape(outputs, (*outputs.shape[:-1], *self._exists.shape))
        if mask is not None or not self._exists.all():
            logits = tf.where(self._exists if mask is None else mask, logits, FORBIDDEN)
        return tf.nn.log_softmax(logits)

    def log_probability(self, parameters: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
        """actions: [..., D]. Returns [...]."""
        return tf.reduce_sum(parameters * tf.one_hot(actions, self._exists.shape[1]), axis=(-2, -1))

    def entropy(self, parameters: tf.Tensor) -> tf.Tensor:
        probabilities = tf.exp(parameters)
        return -tf.reduce_sum(probabilities * tf.maximum(parameters, -100.0), axis=(-2, -1))

    def entropy_share(self, parameters: np.ndarray) -> np.ndarray:
        """Of the entropy that the allowed options would have if they were equally likely."""
        most = np.log((parameters > FORBIDDEN / 2).sum(-1)).sum(-1)
        return np.where(most > 0, np.asarray(self.entropy(parameters)) / np.maximum(most, 1e-9), 1.0)

    def divergence(self, old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
        """KL(old, new)."""
        return tf.reduce_sum(tf.exp(old) * tf.where(old > FORBIDDEN / 2, old - new, 0.0), axis=(-2, -1))

    def noise(self, random: Random, batch: int) -> Any:
        return random.gumbel(size=(batch, *self.shape))

    def sample(self, parameters: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        return tf.argmax(parameters + noise, -1, tf.int32)

    def shown(self, parameters: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"probabilities": tf.exp(parameters)}

    def could_give(self, parameters: np.ndarray, actions: np.ndarray) -> bool:
        return bool(((actions >= 0) & (actions < self._sizes)).all() and (parameters < 1e-3).all())

    def features(self, actions: tf.Tensor) -> tf.Tensor:
        """Actions [N, D], as floats, to a network's inputs [N, feature_size]."""
        return tf.reshape(tf.one_hot(tf.cast(actions, tf.int32), self.shape[1]), (-1, self.feature_size))


class Gaussian:
    """A diagonal Gaussian. The parameters are [..., 2, D]: the means, and the variances through softplus."""

    def __init__(self, size: int) -> None:
        self.shape: tuple[int, ...] = 2, size
        self.feature_size = size

    @staticmethod
    def output_for(deviation: float) -> float:
        return math.log(math.expm1(deviation**2 - _LEAST_VARIANCE))

    def parameters(self, outputs: tf.Tensor, mask: tf.Tensor | None) -> tf.Tensor:
        mean, raw = tf.split(outputs, 2, axis=-1)
        return tf.stack([mean, tf.nn.softplus(raw) + _LEAST_VARIANCE], axis=-2)

    def log_probability(self, parameters: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
        """Of the sample as it was drawn, before it was clipped into the environment's bounds."""
        mean, variance = tf.unstack(parameters, axis=-2)
        return -0.5 * tf.reduce_sum(tf.square(actions - mean) / variance + tf.math.log(math.tau * variance), -1)

    def entropy(self, parameters: tf.Tensor) -> tf.Tensor:
        return 0.5 * tf.reduce_sum(tf.math.log(math.tau * parameters[..., 1, :]) + 1, axis=-1)

    def entropy_share(self, parameters: np.ndarray) -> np.ndarray:
        """It has no largest entropy. This is the share of the bounds that an even spread of its entropy would cover."""
        return np.minimum(np.sqrt(math.tau * math.e * parameters[..., 1, :]) / 2, 1).mean(-1)

    def divergence(self, old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
        (mean, variance), (new_mean, new_variance) = tf.unstack(old, axis=-2), tf.unstack(new, axis=-2)
        spread = (variance + tf.square(mean - new_mean)) / new_variance
        return 0.5 * tf.reduce_sum(spread - 1 + tf.math.log(new_variance / variance), -1)

    def noise(self, random: Random, batch: int) -> Any:
        return random.standard_normal((batch, self.shape[1]), np.float32)

    def sample(self, parameters: tf.Tensor, noise: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.unstack(parameters, axis=-2)
        return mean + tf.sqrt(variance) * noise

    def shown(self, parameters: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"means": parameters[..., 0, :]}

    def could_give(self, parameters: np.ndarray, actions: np.ndarray) -> bool:
        mean, variance = parameters[..., 0, :].astype(float), parameters[..., 1, :]
        return bool(((actions - mean) ** 2 < 400 * variance.astype(float)).all())  # within 20 deviations

    def features(self, actions: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(actions, -1.0, 1.0)


class Mixed:
    """Choices and amounts, independent of each other. The parameters [..., N] are those of both, flattened."""

    def __init__(self, sizes: tuple[int, ...], amounts: int) -> None:
        self._choices, self._amounts = Categorical(sizes), Gaussian(amounts)
        self._parts: list[Categorical | Gaussian] = [self._choices, self._amounts]
        self._count, self._border = len(sizes), math.prod(self._choices.shape)
        self.shape: tuple[int, ...] = (self._border + 2 * amounts,)
        self.feature_size = self._choices.feature_size + amounts

    def parameters(self, outputs: tf.Tensor, mask: tf.Tensor | None) -> tf.Tensor:
        own = zip(self._parts, (outputs[..., : self._border], outputs[..., self._border :]), strict=True)
        return tf.concat([tf.reshape(part.parameters(x, mask), x.shape) for part, x in own], -1)

    def log_probability(self, parameters: tf.Tensor, actions: tf.Tensor) -> tf.Tensor:
        (logits, moments), chosen = self._split(parameters), tf.cast(actions[..., : self._count], tf.int32)
        amounts = actions[..., self._count :]
        return self._choices.log_probability(logits, chosen) + self._amounts.log_probability(moments, amounts)

    def entropy(self, parameters: tf.Tensor) -> tf.Tensor:
        logits, moments = self._split(parameters)
        return self._choices.entropy(logits) + self._amounts.entropy(moments)

    def entropy_share(self, parameters: np.ndarray) -> np.ndarray:
        logits, moments = self._split(parameters, np.reshape)
        return (self._choices.entropy_share(logits) + self._amounts.entropy_share(moments)) / 2

    def divergence(self, old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
        logits, moments = zip(self._split(old), self._split(new), strict=True)
        return self._choices.divergence(*logits) + self._amounts.divergence(*moments)

    def noise(self, random: Random, batch: int) -> Any:
        return tuple(part.noise(random, batch) for part in self._parts)

    def sample(self, parameters: tf.Tensor, noise: Any) -> tf.Tensor:
        own = zip(self._parts, self._split(parameters), noise, strict=True)
        return tf.concat([tf.cast(part.sample(x, drawn), tf.float32) for part, x, drawn in own], -1)

    def shown(self, parameters: tf.Tensor) -> dict[str, tf.Tensor]:
        logits, moments = self._split(parameters)
        return self._choices.shown(logits) | self._amounts.shown(moments)

    def could_give(self, parameters: np.ndarray, actions: np.ndarray) -> bool:
        (logits, moments), (chosen, amounts) = self._split(parameters, np.reshape), np.split(actions, [self._count], -1)
        return self._choices.could_give(logits, chosen) and self._amounts.could_give(moments, amounts)

    def features(self, actions: tf.Tensor) -> tf.Tensor:
        chosen, amounts = actions[:, : self._count], actions[:, self._count :]
        return tf.concat([self._choices.features(chosen), self._amounts.features(amounts)], 1)

    def _split(self, parameters: Any, reshape: Any = None) -> list[Any]:
        own = zip(self._parts, (parameters[..., : self._border], parameters[..., self._border :]), strict=True)
        return [(reshape or tf.reshape)(x, (*x.shape[:-1], *part.shape)) for part, x in own]


def distribution_for(actions: ActionCodec) -> Categorical | Gaussian | Mixed:
    if isinstance(actions, MixedActions):
        return Mixed(actions.discrete.sizes, *actions.continuous.sample_shape)
    return Categorical(actions.sizes) if isinstance(actions, DiscreteActions) else Gaussian(*actions.sample_shape)
