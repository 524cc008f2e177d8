"""Reads TensorBoard's event files, without TensorFlow."""

import contextlib
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event

PREFIX = "events.out.tfevents"


def records(content: bytes) -> Iterator[tuple[Any, bytes]]:
    """Each event with its record, up to one that a kill cut short.

    A record is its length (8 bytes), a checksum (4), the event, and another checksum (4).
    """
    start = 0
    with contextlib.suppress(struct.error, DecodeError):
        while (end := start + 16 + struct.unpack_from("<Q", content, start)[0]) <= len(content):
            yield Event.FromString(content[start + 12 : end - 4]), content[start:end]
            start = end


def read_scalars(folder: Path) -> dict[str, dict[int, float]]:
    """For each name, its value at each step."""
    scalars: dict[str, dict[int, float]] = defaultdict(dict)
    for path in sorted(folder.glob(f"{PREFIX}.*")):
        for event, _ in records(path.read_bytes()):
            for value in event.summary.value:
                scalars[value.tag][event.step] = value.simple_value
    return scalars
