"""Turns any supported observation into a few named arrays that a network can read."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from game.errors import BadStepError, UnusableGameError

Observation = dict[str, np.ndarray]
Shape = tuple[int, ...]

MIN_IMAGE_SIDE = 7
MIN_BOARD_SIDE = 4  # on a smaller one, a pattern has too few places to recur in
MAX_FEATURES = 65_536
MASK = "mask"


class Board(NamedTuple):
    """A grid that is too small to be an image, as it lies in the newest frame of the part "vector"."""

    start: int
    shape: Shape  # [H, W, planes]
    planes_first: bool  # then it lies there as [planes, H, W]


@dataclass(frozen=True)
class Part:
    """One array of an encoded observation.

    An image is [H, W, frames x channels], oldest frame first. All Box vectors are joined into the part
    "vector", and all discrete values into the part "flags", as zeros and ones.
    """

    kind: Literal["image", "vector", "flags", "mask"]
    shape: tuple[int, ...]
    dtype: str = "float32"
    brightest: float | None = field(default=None, compare=False)  # of an image whose bounds make it a picture
    boards: tuple[Board, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Leaf:
    """A member of the observation that is no Dict or Tuple, and what it adds to its part."""

    path: tuple[str | int, ...]
    space: Any
    part: Part
    convert: Callable[[np.ndarray, Shape], np.ndarray]  # also takes the shape of any batch
    axes: tuple[int, ...] = ()  # of an image: the order that puts height and width first
    options: tuple[tuple[int, int], ...] = ()  # of discrete values: the first option of each, and their count

    def pick(self, observation: Any) -> Any:
        for key in self.path:
            observation = observation[key]
        return observation

    def read(self, observation: Any, batch: Shape = ()) -> np.ndarray:
        try:
            with np.errstate(over="ignore"):
                return self.convert(self._shaped(np.asarray(self.pick(observation)), batch), batch)
        except (LookupError, TypeError, ValueError) as error:
            raise BadStepError(f"{describe_path(self.path)} does not fit its space: {error}") from error

    def _shaped(self, array: np.ndarray, batch: Shape) -> np.ndarray:
        shape = batch + self.space.shape
        if array.shape != shape and array.squeeze().shape != tuple(n for n in shape if n != 1):
            raise ValueError(f"expected shape {shape}, got {array.shape}")
        return array.reshape(shape)


class ObservationCodec:
    """Encodes the observations of one space. The result never shares memory with its input."""

    def __init__(self, space: spaces.Space, frames: int = 1) -> None:
        self.leaves: dict[str, list[Leaf]] = {}
        for leaf in _leaves(space, ()):
            name: str = leaf.part.kind
            if name == "image":
                name += str(sum(other.startswith("image") for other in self.leaves))
            self.leaves.setdefault(name, []).append(leaf)
        if not self.leaves:
            raise UnusableGameError(f"the observation space {space} is empty")
        self.frames = frames
        self.parts: dict[str, Part] = {}
        for name, leaves in self.leaves.items():
            first = leaves[0].part
            width = sum(leaf.part.shape[-1] for leaf in leaves) * frames
            if width > MAX_FEATURES:
                raise UnusableGameError(
                    f"the observation space needs {width:,} input features; the limit is {MAX_FEATURES:,}"
                )
            boards = tuple(_boards(leaves, width - width // frames)) if name == "vector" else ()
            self.parts[name] = replace(first, shape=(*first.shape[:-1], width), boards=boards)

    def encode(self, observation: Any, previous: Observation | None = None, batch: Shape = ()) -> Observation:
        """`previous` is this episode's last result, whose frames move up. Without it the frame repeats."""
        encoded = {}
        for name, leaves in self.leaves.items():
            arrays = [leaf.read(observation, batch) for leaf in leaves]
            frame = arrays[0] if len(arrays) == 1 else np.concatenate(arrays, -1)
            if frame.dtype != np.uint8 and not np.isfinite(frame).all():
                leaf = next(leaf for leaf, a in zip(leaves, arrays, strict=True) if not np.isfinite(a).all())
                raise BadStepError(f"{describe_path(leaf.path)} holds NaN or infinity")
            if self.frames == 1:
                encoded[name] = frame
            elif previous is None:
                encoded[name] = np.tile(frame, self.frames)
            else:
                encoded[name] = np.concatenate([previous[name][..., frame.shape[-1] :], frame], axis=-1)
        return encoded


def channels_last(stacks: np.ndarray) -> np.ndarray:
    """[..., C, H, W] to a new [..., H, W, C]. A plane at a time is several times faster than a transpose."""
    *batch, channels, height, width = stacks.shape
    result = np.empty((*batch, height, width, channels), stacks.dtype)
    for channel in range(channels):
        result[..., channel] = stacks[..., channel, :, :]
    return result


def describe_path(path: tuple[str | int, ...]) -> str:
    return "the observation" + "".join(f"[{key!r}]" for key in path)


def _leaves(space: spaces.Space, path: tuple[str | int, ...]) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict):
        for key in sorted(space.spaces, key=str):
            yield from _leaves(space[key], (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, member in enumerate(space.spaces):
            yield from _leaves(member, (*path, index))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        yield _one_hot(path, space)
    elif isinstance(space, spaces.MultiBinary):
        yield Leaf(path, space, Part("flags", (math.prod(space.shape),)), _flatten)
    elif isinstance(space, spaces.Box):
        vector = Part("vector", (math.prod(space.shape),))
        yield _image(path, space) or Leaf(path, space, vector, _flatten)
    else:
        raise UnusableGameError(
            f"{describe_path(path)} is a {type(space).__name__} space, which is not supported; "
            "use Box, Discrete, MultiDiscrete, MultiBinary, or a Dict or Tuple of these"
            + (", or leave it out with observation_keys" if path else "")
        )


def _boards(leaves: list[Leaf], start: int) -> Iterator[Board]:
    for leaf in leaves:
        shape = leaf.space.shape
        first = len(shape) == 3 and _has_channels_first(*shape)
        grid = (*shape[1:], shape[0]) if first else (*shape, 1)[:3]
        if len(shape) in (2, 3) and min(grid[:2]) >= MIN_BOARD_SIDE:
            yield Board(start, grid, first)
        start += leaf.part.shape[0]


def _has_channels_first(a: int, b: int, c: int) -> bool:
    """Two equal sides are the picture. Otherwise the shorter end holds the channels."""
    return a != b and (b == c or a < c)


def _flatten(array: np.ndarray, batch: Shape) -> np.ndarray:
    return array.astype(np.float32).reshape(*batch, -1)


def _one_hot(path: tuple[str | int, ...], space: spaces.Discrete | spaces.MultiDiscrete) -> Leaf:
    counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()
    firsts = np.ravel(space.start).tolist()
    width = sum(counts)

    def convert(array: np.ndarray, batch: Shape) -> np.ndarray:
        rows = math.prod(batch)
        flags, offset = np.zeros(rows * width, np.float32), 0
        for value, first, count in zip(array.ravel().tolist(), firsts * rows, counts * rows, strict=True):
            if not first <= value < first + count:
                raise ValueError(f"{value} is outside {first} to {first + count - 1}")
            flags[offset + int(value) - first] = 1
            offset += count
        return flags.reshape(*batch, width)

    return Leaf(path, space, Part("flags", (width,)), convert, options=tuple(zip(firsts, counts, strict=True)))


def _image(path: tuple[str | int, ...], space: spaces.Box) -> Leaf | None:
    """Reads [H, W], and [H, W, C] or [C, H, W] with or without frames in front; None for any other shape."""
    shape = space.shape
    if len(shape) == 2:
        axes: tuple[int, ...] = (0, 1)
    elif len(shape) in (3, 4):
        frames = (0,) if len(shape) == 4 else ()
        axes = (-2, -1, *frames, -3) if _has_channels_first(*shape[-3:]) else (-3, -2, *frames, -1)
    else:
        return None
    height, width, *channels = (shape[axis] for axis in axes)
    if min(height, width) < MIN_IMAGE_SIDE:
        return None
    high, dtype = float(space.high.max()), "uint8" if space.dtype == np.uint8 else "float32"
    is_picture = not space.low.any() and (space.high == high).all() and high <= 255
    part = Part("image", (height, width, math.prod(channels)), dtype, high if is_picture else None)

    def convert(array: np.ndarray, batch: Shape) -> np.ndarray:
        if part.dtype == "uint8" and array.dtype != np.uint8:
            if not np.isfinite(array).all():
                raise ValueError("it holds NaN or infinity")
            if array.min() < 0 or array.max() > 255 or (array.max() <= 1 and (array % 1).any()):
                raise ValueError(f"its values run from {array.min():g} to {array.max():g}, but the space is uint8")
        order = (0, *(axis % len(shape) + 1 for axis in axes)) if batch else axes
        return array.transpose(order).astype(part.dtype, order="C").reshape(batch + part.shape)

    return Leaf(path, space, part, convert, axes)
