"""Changes of a map's values that leave its pixels where they are."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from specgate.aliases import Floats


def affine(maps: Floats, gain: ArrayLike = 1.0, offset: ArrayLike = 0.0) -> Floats:
    """gain · F + offset."""
    return np.multiply(gain, maps) + np.asarray(offset)


def normal_maps(seeds: Collection[int], shape: tuple[int, ...]) -> Floats:
    """One standard normal map for each seed."""
    maps = np.empty((len(seeds), *shape))
    for seed, out in zip(seeds, maps, strict=True):
        np.random.default_rng(seed).standard_normal(out=out)
    return maps


def noise_like(maps: Floats, seeds: Collection[int]) -> Floats:
    """Centered Gaussian noise with the norm of each centered map, from a seed for each map."""
    noise = centered(normal_maps(seeds, maps.shape[1:]))
    return noise * (norms(centered(maps)) / norms(noise))[:, None, None]


def centered(maps: Floats) -> Floats:
    return maps - maps.mean(axis=(-2, -1), keepdims=True)


def norms(maps: Floats) -> Floats:
    rows = maps.reshape(*maps.shape[:-2], -1)
    return np.sqrt(np.vecdot(rows, rows))
