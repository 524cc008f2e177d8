import collections
import math

import numpy as np
import pytest

from trainer.memory.cts import DensityModel


class PlainTrees:
    """One node at a time, by recursion."""

    def __init__(self):
        self.counts = collections.defaultdict(lambda: [0] * 8)
        self.weights = collections.defaultdict(lambda: 0.5)
        self.t = 0

    def visit(self, node, context, level, learn):
        own = (self.counts[node][level] + 1 / 8) / (sum(self.counts[node]) + 1)
        p = own
        if context:
            p = self.weights[node] * own
            p += (1 - self.weights[node]) * self.visit((*node, context[0]), context[1:], level, learn)
            q, k = self.weights[node] * own / p, 1 / (self.t + 1)
            self.weights[node] = (1 - k) * q + k * (1 - q) if learn else self.weights[node]
        self.counts[node][level] += learn
        return p

    def density(self, frame, learn):
        pixels, rho = dict(np.ndenumerate(frame)), 1.0
        for (y, x), level in pixels.items():
            context = [pixels.get(place, 0) for place in ((y, x - 1), (y - 1, x), (y - 1, x - 1), (y - 1, x + 1))]
            rho *= self.visit((y, x), context, level, learn)
        return rho

    def pseudo_count(self, frame):
        self.t += 1
        before, after = self.density(frame, True), self.density(frame, False)
        return before * (1 - after) / (after - before) if after > before else math.inf


FRAMES = (
    np.random.default_rng(0)
    .choice([0, 3, 7], (6, 3, 4))
    .astype(np.uint8)[np.random.default_rng(1).integers(6, size=50)]
)


def test_the_counts_are_those_of_plain_trees():
    plain = PlainTrees()
    np.testing.assert_allclose(DensityModel(3, 4).pseudo_counts(FRAMES), [plain.pseudo_count(f) for f in FRAMES], 1e-8)


def test_one_pixel_seen_n_times_counts_n_and_an_eighth():
    counts = DensityModel(1, 1).pseudo_counts(np.array([5, 5, 2, 5, 2], np.uint8).reshape(-1, 1, 1))
    assert counts - 1 / 8 == pytest.approx([0, 1, 0, 2, 1], abs=1e-9)


def test_a_restored_model_goes_on_alike():
    first, second = DensityModel(3, 4), DensityModel(3, 4)
    first.pseudo_counts(FRAMES[:8])
    second.restore(first.state())
    np.testing.assert_array_equal(first.pseudo_counts(FRAMES), second.pseudo_counts(FRAMES))
