"""Changes of where a map's pixels are, which leave their values alone."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from specgate.aliases import Maps

Indices: TypeAlias = NDArray[np.integer[Any]]


def draw_permutations(seeds: Iterable[int], shape: tuple[int, ...]) -> tuple[Indices, Indices]:
    """For each seed, an order of the rows and then, from the same generator, of the columns."""
    generators = [np.random.default_rng(seed) for seed in seeds]
    rows, columns = (np.array([rng.permutation(side) for rng in generators]) for side in shape)
    return rows, columns


def permute(maps: Maps, rows: Indices, columns: Indices) -> Maps:
    """`F[rows][:, columns]` for each map, with its own row of each index array."""
    each = np.arange(len(maps))[:, None]
    return np.ascontiguousarray(maps[each, rows].mT[each, columns].mT)


def cut_into_patches(image: Maps, side: int) -> Maps:
    """The whole side × side patches of one image, as (row, column, y, x). The rest is dropped."""
    rows, columns = (length // side for length in image.shape)
    return image[: rows * side, : columns * side].reshape(rows, side, columns, side).swapaxes(1, 2)
