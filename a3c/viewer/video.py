"""Writes scenes to an .mp4 or .gif file."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
import pygame

from a3c.viewer.panel import SIZE, Panel
from a3c.viewer.scenes import Scene
from trainer.system.atomic import check_output_path, partial_path, writing

_CODECS = {".mp4": ("libx264", "yuv420p"), ".gif": ("gif", "pal8")}


def check_video_path(path: Path) -> None:
    check_output_path(path, "video", _CODECS)


def record(scenes: Iterator[Scene], title: str, fps: float, path: Path) -> None:
    """Ctrl-C keeps what was played so far. An older file is replaced only by a whole video."""
    suffix, panel = path.suffix.lower(), Panel(title)
    codec, pixels = _CODECS[suffix]
    try:
        # Opened here, because FFmpeg would read a name with a colon as a network address.
        with (
            writing(path),
            partial_path(path).open("wb") as file,
            av.open(file, "w", format=suffix[1:]) as container,
        ):
            stream: Any = container.add_stream(codec, rate=Fraction(min(fps, 50)).limit_denominator(100))
            stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = *SIZE, pixels
            palette = _Palette() if suffix == ".gif" else None
            with contextlib.suppress(KeyboardInterrupt):
                for scene in scenes:
                    colours = pygame.surfarray.array3d(panel.draw(scene)).swapaxes(0, 1).copy()
                    frame = palette.reduce(colours) if palette else av.VideoFrame.from_ndarray(colours, format="rgb24")
                    container.mux(stream.encode(frame))
            container.mux(stream.encode())
        partial_path(path).replace(path)
    finally:
        partial_path(path).unlink(missing_ok=True)


class _Palette:
    """A GIF's 256 colours: the commonest of the first frame, exactly, and a coarse cube for all that follow."""

    def __init__(self) -> None:
        self._colours: np.ndarray | None = None

    def reduce(self, picture: np.ndarray) -> av.VideoFrame:
        if self._colours is None:
            seen, counts = np.unique(picture.reshape(-1, 3), axis=0, return_counts=True)
            cube = np.indices((6, 6, 6)).reshape(3, -1).T * 51
            self._colours = np.resize(np.concatenate([seen[np.argsort(-counts)[:40]], cube]), (256, 3))
            cells = np.indices((32, 32, 32)).reshape(3, -1).T * 8 + 4
            self._nearest = np.abs(cells[:, None] - self._colours).sum(2).argmin(1).astype(np.uint8).reshape(32, 32, 32)
        opaque = np.column_stack([np.full(256, 255), self._colours]).astype(np.uint8)
        indices = self._nearest[tuple(np.moveaxis(picture >> 3, 2, 0))]
        return av.VideoFrame.from_ndarray((indices, opaque), format="pal8")
