"""Takes stacks of frames apart, so that a frame which several stacks share is sent once. Nothing is lost."""

import math

import numpy as np

from trainer.transport.messages import BadMessageError


def pack_frames(stacks: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """stacks: [T, B, ..., depth x channels], oldest frame first.

    Returns the frames [N, values], and which of the stacks' frames [B, T, depth] they are. Each of the others is
    the next newer frame of the step before. An environment's frames lie together, where they compress best.
    """
    steps, batch = stacks.shape[:2]
    channels = stacks.shape[-1] // depth
    planes = stacks.reshape(steps, batch, -1, depth, channels).transpose(1, 0, 3, 2, 4).reshape(batch, steps, depth, -1)
    planes = np.ascontiguousarray(planes)
    sent = np.ones((batch, steps, depth), bool)
    sent[:, 1:, :-1] = (planes[:, 1:, :-1] != planes[:, :-1, 1:]).any(axis=-1)
    return planes[sent], sent


def unpack_frames(frames: np.ndarray, sent: np.ndarray, shape: tuple[int, ...], depth: int) -> np.ndarray:
    """The stacks again, which have this `shape`."""
    steps, batch = shape[:2]
    if sent.dtype != bool or sent.shape != (batch, steps, depth) or not (sent[:, 0].all() and sent[..., -1].all()):
        raise BadMessageError("its frames do not make up whole stacks")
    if frames.shape != (np.count_nonzero(sent), math.prod(shape[2:]) // depth):
        raise BadMessageError("its frames are not of this run's size and number")
    index = np.cumsum(sent).reshape(sent.shape) - 1
    for t in range(1, steps):
        index[:, t, :-1] = np.where(sent[:, t, :-1], index[:, t, :-1], index[:, t - 1, 1:])
    channels = shape[-1] // depth
    stacks = np.empty((steps, batch, frames.shape[1] // channels, depth, channels), frames.dtype)
    for place in range(depth):  # several times faster than one transpose
        stacks[..., place, :] = frames[index[..., place].T].reshape(steps, batch, -1, channels)
    return stacks.reshape(shape)
