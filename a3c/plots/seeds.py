"""What several seeds say together (Agarwal et al. 2021, arXiv:2108.13264)."""

import numpy as np

_RESAMPLES = 1000


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """Over the first axis: the mean of what is left without the lowest and the highest quarter."""
    cut = len(values) // 4
    return np.sort(values, 0)[cut : len(values) - cut].mean(0)


def interval(*strata: np.ndarray) -> np.ndarray:
    """The ends [2, ...] of the interquartile mean's 95% interval. Seeds are drawn again within each of the `strata`."""
    random = np.random.default_rng(0)
    drawn = (np.concatenate([random.choice(seeds, len(seeds)) for seeds in strata]) for _ in range(_RESAMPLES))
    return np.percentile([interquartile_mean(values) for values in drawn], [2.5, 97.5], 0)
