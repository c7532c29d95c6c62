"""Difference energy: the variation between neighbouring pixels, which the gate cannot see."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from specgate.aliases import Floats, Maps
from specgate.spectral.batching import blockwise, squared_norms, with_labels
from specgate.spectral.centering import Centered, center


def difference_energy(F: ArrayLike, *, threads: int | None = None) -> Any:
    """Squared differences of vertical and horizontal neighbours, summed and divided by ‖Z‖².

    There is no wrap-around. A flat map gives NaN. The arguments are those of `gate`.

    >>> float(difference_energy([[1, -1], [-1, 1]]))
    4.0
    """
    return with_labels(lambda maps: blockwise(_energy, maps, threads=threads), F)


def _energy(block: Maps) -> Floats:
    return neighbour_energy(center(block))


def neighbour_energy(centered: Centered) -> Floats:
    """The difference energy of a block that is centered already."""
    Z, _, energy = centered
    return (squared_norms(np.diff(Z, axis=1)) + squared_norms(np.diff(Z, axis=2))) / energy
