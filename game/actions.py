"""Turns a policy's sample into an action that lies in the environment's space."""

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from game.errors import BadStepError, UnusableGameError

MAX_OUTPUTS = 65_536

Path = tuple[str | int, ...]  # the keys that lead to a member of a Dict or Tuple
_DISCRETE = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


class _Codec:
    """For the members of one kind in a space. A Dict's are taken in the order of their keys."""

    def __init__(self, space: spaces.Space, kinds: tuple[type, ...]) -> None:
        self._space = space
        self.members: dict[Path, Any] = {path: one for path, one in _members(space, ()) if isinstance(one, kinds)}
        ends = list(itertools.accumulate((math.prod(one.shape) for one in self.members.values()), initial=0))
        self.places = dict(zip(self.members, itertools.starmap(slice, itertools.pairwise(ends)), strict=True))

    def decode(self, sample: np.ndarray) -> Any:
        """[D] to an action of the type that the space samples, or [B, D] to a vector environment's."""
        values = self.values(sample)
        return values[()] if () in values else _assembled(self._space, values, ())

    def values(self, sample: np.ndarray) -> dict[Path, Any]:
        """Of each member."""
        raise NotImplementedError

    def _split(self, flat: np.ndarray) -> dict[Path, Any]:
        return {
            path: flat[..., self.places[path]].astype(one.dtype).reshape(flat.shape[:-1] + one.shape)
            for path, one in self.members.items()
        }


class DiscreteActions(_Codec):
    """Discrete, MultiDiscrete and MultiBinary. A sample is [D] indices, each below its entry of `sizes`."""

    def __init__(self, space: spaces.Space) -> None:
        super().__init__(space, _DISCRETE)
        sizes, self.starts = np.concatenate([_options(one) for one in self.members.values()], 1)
        self.sizes: tuple[int, ...] = tuple(sizes.tolist())
        # Every choice gets as many outputs as the largest, so that all are computed as one array.
        self.outputs = len(self.sizes) * max(self.sizes, default=0)
        self.sample_shape, self.sample_dtype = (len(self.sizes),), "int32"
        self.discrete: DiscreteActions | None = self
        self._scalar = space.dtype.type if isinstance(space, spaces.Discrete) else None

    @functools.cached_property
    def _exists(self) -> np.ndarray:
        return np.arange(max(self.sizes)) < np.array(self.sizes)[:, None]

    def decode(self, sample: np.ndarray) -> Any:
        if self._scalar and sample.ndim == 1:  # the usual case, on every step of every environment
            return self._scalar(sample[0] + self.starts[0])
        return super().decode(sample)

    def values(self, sample: np.ndarray) -> dict[Path, Any]:
        return {path: array[()] for path, array in self._split(sample + self.starts).items()}

    def encode_mask(self, mask: Any) -> np.ndarray:
        """A flag for each option of each choice, flat or nested as the action is, to [D, largest size]."""
        if self._scalar and isinstance(mask, np.ndarray) and mask.shape == self.sizes and np.count_nonzero(mask):
            return mask.astype(bool)[None]  # the usual case
        if mask is None:
            raise BadStepError("action_mask is on, but there is no action_mask for this observation")
        try:
            flags = self._flags(mask)
        except (LookupError, TypeError, ValueError) as error:
            raise BadStepError(f"the action_mask does not fit the action space: {error!r}") from error
        exists = self._exists
        flags = flags[exists.ravel()] if flags.size == exists.size else flags
        if flags.size != sum(self.sizes):
            raise BadStepError(f"the action_mask must have {sum(self.sizes)} entries, got {flags.size}")
        allowed = np.zeros_like(exists)
        allowed[exists] = flags
        if not allowed.any(axis=1).all():
            raise BadStepError("the action_mask allows no action")
        return allowed

    def _flags(self, mask: Any) -> np.ndarray:
        nested = isinstance(mask, Mapping) or (isinstance(mask, tuple | list) and not all(map(np.isscalar, mask)))
        if () not in self.members and not nested:
            return np.ravel(mask)
        own = ((one, functools.reduce(operator.getitem, path, mask)) for path, one in self.members.items())
        return np.concatenate([_member_flags(*pair) for pair in own])


class ContinuousActions(_Codec):
    """Box. A sample is [D] reals, of which -1 to 1 spans the bounds wherever both are finite."""

    def __init__(self, space: spaces.Space) -> None:
        super().__init__(space, (spaces.Box,))
        boxes = self.members.values()
        low, high = np.concatenate([[box.low.ravel(), box.high.ravel()] for box in boxes], 1, dtype=np.float64)
        # Bounds as wide as this stand for "no bound", and stretching to them would leave nothing to learn.
        self.bounded = bounded = (low > -1e9) & (high < 1e9)
        ends = np.where(bounded, low, -1.0), np.where(bounded, high, 1.0)
        self.half_range = (ends[1] - ends[0]) / 2
        self.middle = np.clip((ends[0] + ends[1]) / 2, low, high)
        self.low, self.high = low, high
        self.whole = np.concatenate([np.full(box.low.size, box.dtype.kind != "f") for box in boxes])
        self._any_whole = self.whole.any()
        self.outputs = 2 * low.size
        self.sample_shape, self.sample_dtype = (low.size,), "float32"
        self.discrete: DiscreteActions | None = None

    def values(self, sample: np.ndarray) -> dict[Path, Any]:
        action = np.minimum(np.maximum(self.middle + self.half_range * sample, self.low), self.high)
        return self._split(np.where(self.whole, np.rint(action), action) if self._any_whole else action)


class MixedActions(_Codec):
    """A Dict or Tuple with members of both kinds. A sample is the discrete one, as floats, then the continuous."""

    def __init__(self, space: spaces.Space) -> None:
        super().__init__(space, ())
        self.discrete, self.continuous = DiscreteActions(space), ContinuousActions(space)
        self.choices = len(self.discrete.sizes)
        self.outputs = self.discrete.outputs + self.continuous.outputs
        self.sample_shape, self.sample_dtype = (self.choices + self.continuous.sample_shape[0],), "float32"

    def values(self, sample: np.ndarray) -> dict[Path, Any]:
        chosen, amounts = sample[..., : self.choices].astype(int), sample[..., self.choices :]
        return self.discrete.values(chosen) | self.continuous.values(amounts)


ActionCodec = DiscreteActions | ContinuousActions | MixedActions


def action_codec(space: spaces.Space) -> ActionCodec:
    boxes = [isinstance(one, spaces.Box) for _, one in _members(space, ())]
    if not boxes:
        raise UnusableGameError(f"the action space {space} is empty")
    codec = (ContinuousActions if all(boxes) else MixedActions if any(boxes) else DiscreteActions)(space)
    if not 0 < codec.outputs <= MAX_OUTPUTS:
        raise UnusableGameError(
            f"the action space needs {codec.outputs:,} policy outputs; the limits are 1 and {MAX_OUTPUTS:,}"
        )
    return codec


def random_action(actions: ActionCodec, mask: Any, random: np.random.Generator) -> Any:
    """One that any `mask` allows."""
    if isinstance(actions, DiscreteActions) and actions.sample_shape == (1,) and mask is not None:
        options = [option for option, allowed in enumerate(actions.encode_mask(mask)[0].tolist()) if allowed]
        return actions.decode(np.array([options[int(random.random() * len(options))]]))  # the usual case
    sample = random.uniform(-1, 1, actions.sample_shape)
    if discrete := actions.discrete:
        allowed = discrete.encode_mask(np.ones(sum(discrete.sizes)) if mask is None else mask)
        sample[: len(allowed)] = np.where(allowed, random.random(allowed.shape), -1).argmax(1)
    return actions.decode(sample.astype(actions.sample_dtype))


def _members(space: spaces.Space, path: Path) -> Iterator[tuple[Path, spaces.Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key in sorted(space.spaces, key=str) if isinstance(space, spaces.Dict) else range(len(space)):
            yield from _members(space.spaces[key], (*path, key))  # type: ignore[index]
    elif isinstance(space, (*_DISCRETE, spaces.Box)):
        yield path, space
    else:
        raise UnusableGameError(
            f"the action space{''.join(f'[{key!r}]' for key in path)} is a {type(space).__name__} space, which is not "
            "supported; use Discrete, MultiDiscrete, MultiBinary, Box, or a Dict or Tuple of these"
        )


def _assembled(space: spaces.Space, values: dict[Path, Any], path: Path) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _assembled(member, values, (*path, key)) for key, member in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assembled(member, values, (*path, index)) for index, member in enumerate(space))
    return values[path]


def _options(space: Any) -> np.ndarray:
    """[2, D]: how many options each choice has, and its first."""
    if isinstance(space, spaces.MultiBinary):
        return np.repeat([[2], [0]], math.prod(space.shape), 1)
    return np.array(
        [np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec), np.ravel(space.start)], int
    )


def _member_flags(space: Any, mask: Any) -> np.ndarray:
    if mask is None:  # as in Gymnasium, this member is not masked
        return np.ones(_options(space)[0].sum(), bool)
    flags = _flat(mask)
    if isinstance(space, spaces.MultiBinary) and flags.size == math.prod(space.shape):
        # One entry a button: whether it may be pressed, or as in Gymnasium 0 or 1 to force it, and 2 to leave it free.
        return np.stack([np.ones_like(flags), flags] if flags.dtype == bool else [flags != 1, flags != 0], 1).ravel()
    return flags


def _flat(mask: Any) -> np.ndarray:
    return np.concatenate([_flat(row) for row in mask]) if isinstance(mask, tuple | list) else np.ravel(mask)
