"""The envelope of whatever travels between processes: a version, JSON and named arrays. Never a pickle."""

import json
import logging
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

log = logging.getLogger("a3c")

VERSION = 1
_MAGIC = b"a3c"


class BadMessageError(ValueError):
    """A message is malformed, too large, of another version, or from another run."""


class Dropped:
    """Counts bad messages. It tells of the 1st, 2nd, 4th and so on, so that a flood cannot fill the disk."""

    count = 0

    def add(self, error: BadMessageError) -> None:
        self.count += 1
        if self.count.bit_count() == 1:
            log.warning("dropped a message, as %s (%d so far)", error, self.count)


class Message(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]


def pack(header: dict[str, Any], arrays: Mapping[str, Any], *, compress: bool) -> bytes:
    """Without `compress`, zlib only adds its checksum."""
    text = json.dumps(header, allow_nan=False).encode()
    body = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    return _MAGIC + bytes([VERSION]) + zlib.compress(len(text).to_bytes(4, "little") + text + body, int(compress))


def unpack(data: bytes, limit: int) -> Message:
    """`limit` is in bytes, and holds both before and after inflating."""
    if len(data) > limit:
        raise BadMessageError(f"it has {len(data):,} bytes, over the limit of {limit:,}")
    if len(data) < 4 or not data.startswith(_MAGIC):
        raise BadMessageError("it is not an a3c message")
    if data[3] != VERSION:
        raise BadMessageError(f"it has version {data[3]}, not {VERSION}; use one release of a3c on all machines")
    inflater = zlib.decompressobj()
    try:
        content = inflater.decompress(memoryview(data)[4:], limit)
    except zlib.error as error:
        raise BadMessageError(f"it is damaged ({error})") from error
    if not inflater.eof:
        raise BadMessageError(f"it is cut short, or inflates to more than {limit:,} bytes")
    end = 4 + int.from_bytes(content[:4], "little")
    try:
        header, arrays = json.loads(content[4:end]), safetensors.numpy.load(content[end:])
    except (ValueError, KeyError, TypeError, RecursionError, safetensors.SafetensorError) as error:
        raise BadMessageError(f"it is malformed ({type(error).__name__})") from error
    if not isinstance(header, dict):
        raise BadMessageError("its header is not a JSON object")
    return Message(header, arrays)


def check_arrays(arrays: Mapping[str, np.ndarray], template: Mapping[str, np.ndarray]) -> None:
    """Refuses arrays that differ from the template's in name, shape or type, or that are not finite."""
    if arrays.keys() != template.keys():
        raise BadMessageError("it has other arrays than this run's")
    for name, expected in template.items():
        array = arrays[name]
        if array.shape != expected.shape or array.dtype != expected.dtype:
            raise BadMessageError(f"its {name} is not {expected.dtype} of shape {expected.shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise BadMessageError(f"its {name} holds NaN or infinity")
