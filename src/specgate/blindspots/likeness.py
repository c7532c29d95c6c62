"""How unlike two maps look."""

import numpy as np

from specgate.aliases import Floats

GRID = 48  # pixels on a side that stand for a map


def looks(maps: Floats) -> Floats:
    """A unit vector for each map of a batch, so that the product of two is their correlation."""
    rows, columns = ((2 * np.arange(GRID) + 1) * side // (2 * GRID) for side in maps.shape[1:3])
    pixels = maps[:, rows[:, None], columns].reshape(len(maps), -1)
    with np.errstate(all="ignore"):
        pixels = pixels / abs(pixels).max(axis=1, keepdims=True)  # keeps the squares in range
        pixels -= pixels.mean(axis=1, keepdims=True)
        pixels /= np.sqrt(np.vecdot(pixels, pixels))[:, None]
    return np.where(np.isfinite(pixels), pixels, 0)


def unlikeness(correlation: Floats) -> Floats:
    # The eye knows a picture in its negative, but tells the two apart.
    return 1 - np.maximum(correlation, -correlation / 2)
