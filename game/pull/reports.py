"""Reads what a game sends on each step, as JSON or as a binary frame."""

import base64
import io
import json
import math
import struct
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from PIL import Image

from game.errors import BadStepError
from game.pull.declaration import MAX_IMAGE_SIDE

_HEADER = struct.Struct("<BBd")  # flags, encoding, reward
_TERMINAL, _TRUNCATED = 1, 2
_RAW, _PNG = 0, 1
_FIELDS = ("observation", "pixels", "png", "reward", "terminal", "truncated", "action_mask")
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"


class Report(NamedTuple):
    observation: np.ndarray | None
    reward: float
    terminal: Any
    truncated: Any
    action_mask: np.ndarray | None = None


def read_object(text: str | bytes) -> dict[str, Any]:
    try:
        message = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadStepError(f"the message is not valid JSON: {error}") from error
    if not isinstance(message, dict):
        raise BadStepError(f"the message must be a JSON object, got {message!r:.40}")
    return message


def read_binary(frame: bytes, space: spaces.Box) -> Report:
    if len(frame) < _HEADER.size:
        raise BadStepError(f"a binary frame begins with a header of {_HEADER.size} bytes, got {len(frame)}")
    flags, encoding, reward = _HEADER.unpack_from(frame)
    if flags > _TERMINAL | _TRUNCATED or encoding not in (_RAW, _PNG):
        raise BadStepError(f"a frame's flags go up to 3 and its encoding up to 1, got {flags} and {encoding}")
    body = frame[_HEADER.size :]
    observation = (_raw if encoding == _RAW else _png)(body, space) if body else None
    return Report(observation, reward, bool(flags & _TERMINAL), bool(flags & _TRUNCATED))


def read_json(text: str | bytes, space: spaces.Box) -> Report:
    message = read_object(text)
    for name in message:
        if name not in _FIELDS:
            raise BadStepError(f"a step may hold {', '.join(_FIELDS)}; got {name!r:.40}")
    message = {name: value for name, value in message.items() if value is not None}
    forms = [name for name in _FIELDS[:3] if name in message]
    if len(forms) > 1:
        raise BadStepError(f"a step has one observation, got {' and '.join(forms)}")
    observation = None
    if forms == ["observation"]:
        observation = _numbers("the observation", message["observation"])
        if observation.shape == (math.prod(space.shape),):
            observation = observation.reshape(space.shape)
    elif forms:
        observation = (_png if forms == ["png"] else _raw)(_base64(forms[0], message[forms[0]]), space)
    reward = _numbers("the reward", message.get("reward", 0))
    if reward.ndim:
        raise BadStepError(f"the reward must be one number, got {message['reward']!r:.40}")
    mask = _numbers("the action_mask", message["action_mask"]) if "action_mask" in message else None
    return Report(observation, float(reward), message.get("terminal", False), message.get("truncated", False), mask)


def _numbers(name: str, value: Any) -> np.ndarray:
    try:
        array = np.array(value, object)  # as text, each entry would get the room of the longest
        if set(map(type, array.ravel())) <= {int, float, bool}:
            return array.astype(np.float64)
    except ValueError, OverflowError, RuntimeError:
        pass
    raise BadStepError(
        f"{name} must be only numbers, in rows of one length, got {value!r:.60} (NaN may appear as None)"
    )


def _base64(name: str, text: Any) -> bytes:
    try:
        return base64.b64decode("".join(text.rpartition(",")[2].split()), validate=True)  # it may be a data: URL
    except (ValueError, AttributeError) as error:
        raise BadStepError(f"{name} must be text in base64") from error


def _raw(body: bytes, space: spaces.Box) -> np.ndarray:
    dtype = np.dtype("uint8" if space.dtype == np.uint8 else "<f4")
    size = math.prod(space.shape) * dtype.itemsize
    if len(body) != size:
        raise BadStepError(f"the shape {list(space.shape)} in {dtype.name} takes {size} bytes, got {len(body)}")
    return np.frombuffer(body, dtype).reshape(space.shape)


def _png(body: bytes, space: spaces.Box) -> np.ndarray:
    """Its size is checked before anything is decoded."""
    if len(space.shape) == 1:
        raise BadStepError("this session declared a vector, so it cannot send a PNG")
    if not body.startswith(_PNG_START) or len(body) < 33:
        raise BadStepError("the image is not a PNG")
    width, height, depth = struct.unpack_from(">IIB", body, len(_PNG_START))
    if (height, width) != space.shape[:2]:
        limit = f" (the limit is {MAX_IMAGE_SIDE} a side)" if max(height, width) > MAX_IMAGE_SIDE else ""
        raise BadStepError(
            f"the PNG is {height} high and {width} wide{limit}, but this session declared the shape {list(space.shape)}"
        )
    if depth > 8:
        raise BadStepError(f"the PNG has {depth} bits a channel; the limit is 8")
    try:
        with Image.open(io.BytesIO(_picture_only(body)), formats=["PNG"]) as image:
            return np.asarray(image.convert("RGB" if space.shape[2:] == (3,) else "L")).reshape(space.shape)
    except (OSError, SyntaxError, ValueError, struct.error) as error:
        raise BadStepError("the PNG is damaged or cut short") from error


def _picture_only(body: bytes) -> bytes:
    """Leaves out the other chunks, whose text may be compressed far beyond any limit, and a second header."""
    kept, start = [body[:33]], 33
    while start + 8 <= len(body):
        length, kind = struct.unpack_from(">I4s", body, start)
        if kind in (b"PLTE", b"IDAT", b"IEND"):
            kept.append(body[start : start + length + 12])
        start += length + 12
    return b"".join(kept)
