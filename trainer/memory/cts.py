"""A context-tree-switching density model of small frames, and its pseudo-counts (Bellemare 2016, arXiv:1606.01868).

Each pixel has a tree. Its nodes predict the pixel from none to all of four neighbours, and each mixes its own
estimate with its child's. All pixels of a frame are computed at once.
"""

import math
import threading

import numpy as np

LEVELS = 8
_NEIGHBOURS = ((0, -1), (-1, 0), (-1, -1), (-1, 1))  # left, up, up-left, up-right
_FIRST_AT_DEPTH = np.cumsum([0, *(LEVELS**depth for depth in range(len(_NEIGHBOURS) + 1))])
_TREE = int(_FIRST_AT_DEPTH[-1])  # nodes that one could have


class DensityModel:
    """Safe from any thread. A node takes memory only once it is visited."""

    def __init__(self, height: int, width: int) -> None:
        self._rows = np.zeros(height * width * _TREE, np.int32)  # each node's row below, or 0 while it has none
        self._counts = np.zeros((1, LEVELS))
        self._totals, self._weights = np.zeros(1), np.zeros(1)
        self._size, self._frames = 1, 0
        self._lock = threading.Lock()

    def pseudo_counts(self, frames: np.ndarray) -> np.ndarray:
        """Learns frames [N, H, W] of levels in turn. Gives how often each was seen, or inf if it taught nothing."""
        nodes, levels = _paths(frames), frames.reshape(len(frames), -1)
        with self._lock:
            return np.array([self._learn(self._find(path), pixels) for path, pixels in zip(nodes, levels, strict=True)])

    def state(self) -> dict[str, np.ndarray]:
        with self._lock:
            nodes = np.flatnonzero(self._rows)
            rows = self._rows[nodes]
            counts, weights = self._counts[rows].astype(np.uint32), self._weights[rows]
            return {"nodes": nodes, "counts": counts, "weights": weights, "frames": np.array(self._frames)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        with self._lock:
            rows = self._find(state["nodes"])
            self._counts[rows], self._totals[rows] = state["counts"], state["counts"].sum(1)
            self._weights[rows], self._frames = state["weights"], int(state["frames"])

    def _find(self, nodes: np.ndarray) -> np.ndarray:
        """The rows of distinct nodes, with new ones for those that have none."""
        rows = self._rows.take(nodes).astype(np.intp)
        if not rows.all():
            new = rows == 0
            first, self._size = self._size, self._size + int(new.sum())
            rows[new] = self._rows[nodes[new]] = np.arange(first, self._size)
            if self._size > len(self._totals):
                more = (0, self._size)
                self._counts = np.pad(self._counts, (more, (0, 0)))
                self._totals = np.pad(self._totals, more)
                self._weights = np.pad(self._weights, more, constant_values=0.5)
        return rows

    def _learn(self, rows: np.ndarray, levels: np.ndarray) -> float:
        """rows: [depths, pixels], the root first."""
        self._frames += 1
        cells, counts, inner = rows * LEVELS + levels, self._counts.reshape(-1), rows[:-1]
        count, total, weights = counts.take(cells), self._totals.take(rows) + 1, self._weights.take(inner)
        estimates = (count + 1 / LEVELS) / total
        before = _mixed(estimates, weights)

        switch = 1 / (self._frames + 1)
        weights = switch + (1 - 2 * switch) * weights * estimates[:-1] / before[:-1]
        count += 1
        counts[cells], self._totals[rows], self._weights[inner] = count, total, weights
        after = _mixed((count + 1 / LEVELS) / (total + 1), weights)[0]

        gain = float(np.log(after / before[0]).sum())
        if gain <= 0:
            return math.inf
        return -math.expm1(float(np.log(after).sum())) / math.expm1(min(gain, 700))


def _mixed(estimates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each node's prediction: p = w e + (1 - w) p of its child, and at a leaf p = e."""
    mixed = estimates.copy()
    for depth in reversed(range(len(weights))):
        mixed[depth] = mixed[depth + 1] + weights[depth] * (estimates[depth] - mixed[depth + 1])
    return mixed


def _paths(frames: np.ndarray) -> np.ndarray:
    """The nodes [N, depths, pixels] that each pixel's neighbours lead through. Beyond the edge lies level 0."""
    count, height, width = frames.shape
    padded = np.pad(frames, ((0, 0), (1, 0), (1, 1)))
    codes = np.zeros((count, len(_NEIGHBOURS) + 1, height, width), np.int32)
    for depth, (down, right) in enumerate(_NEIGHBOURS):
        codes[:, depth + 1] = LEVELS * codes[:, depth] + padded[:, 1 + down :, 1 + right :][:, :height, :width]
    roots = _FIRST_AT_DEPTH[:-1, None] + _TREE * np.arange(height * width)
    return codes.reshape(count, -1, height * width) + roots.astype(np.int32)
