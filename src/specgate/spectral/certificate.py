"""An interval that holds the gate under every disturbance of a given relative size."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from specgate.aliases import Floats, Maps
from specgate.spectral.budget import at_each_rho
from specgate.spectral.centering import center
from specgate.spectral.dual import spectral_reach
from specgate.spectral.operator import gate_from_concentration


def certified_interval(
    F: ArrayLike, rho: ArrayLike, *, threads: int | None = None
) -> tuple[Any, Any]:
    """Bounds with low ≤ g(F + E) ≤ high for every E with ‖E‖ ≤ rho ‖Z‖.

    Z is the centered map, and the norms are Frobenius norms. The interval is the intersection of
    a closed form and a dual bound on the singular values, rounded outward.

    Parameters
    ----------
    F : array of shape (..., H, W)
        Maps of any real dtype and scale.
    rho : float or array
        The relative size of the disturbances. It broadcasts against the leading axes of `F`, by
        the names of the dimensions if both are DataArrays.
    threads : int, optional
        As for `gate`.

    Returns
    -------
    low, high : float64 of the broadcast leading shape
        For rho ≥ 1 they are 1/2 and 1. A flat map allows no disturbance, so both are 1/2. They
        are NaN for a map that holds NaN or infinity.

    Raises
    ------
    TypeError
        If `F` or `rho` is not real.
    ValueError
        If `rho` is negative or NaN or does not broadcast, or if a side is shorter than 2.

    See Also
    --------
    worst_disturbance : Disturbances that come close to both ends.

    Examples
    --------
    >>> F = np.array([[3, 1, 4], [1, 5, 9], [2, 6, 5]])
    >>> low, high = certified_interval(F, [0, 0.1, 1])
    >>> low.round(3), high.round(3)
    (array([0.707, 0.639, 0.5  ]), array([0.707, 0.784, 1.   ]))
    """
    low, high = (at_each_rho(partial(_end, sign=s), F, rho, threads=threads) for s in (-1, 1))
    return low, high


def rounding_allowance(height: int, width: int) -> float:
    """What is allowed for the rounding of a unit map's centering, norm and singular values."""
    return 4 * (height + width + 8) * float(np.finfo(float).eps)


def closed_form(q: Floats, angle: Floats, sign: int) -> Floats:
    """The highest (sign 1) or lowest (sign -1) concentration within `angle` of a map with `q`."""
    start = np.arccos(np.minimum(q, 1) ** 0.25)
    return np.cos(np.clip(start - sign * angle, 0, np.pi / 2)) ** 4


def _end(block: Maps, rho: Floats, sign: int) -> Floats:
    Z, _, energy = center(block)
    ends = np.where(energy == 0, 0.5, np.nan)
    live = energy > 0
    sigma = np.linalg.svdvals(Z[live])
    sigma /= np.sqrt(np.vecdot(sigma, sigma))[:, None]
    q = np.vecdot(sigma**2, sigma**2)

    angle = np.arcsin(np.minimum(rho[live], 1))
    outward = sign * rounding_allowance(*Z.shape[1:])
    # arccos loses half its digits near 1, so q moves outward before it as well as after.
    by_angle = closed_form(q + outward, angle, sign)
    by_spectrum = q + sign * spectral_reach(sigma, 2 * np.sin(angle / 2), sign)
    tighter = np.minimum if sign > 0 else np.maximum
    # From rho = 1 on, a disturbance can erase the map, or all but a rank-one part of it.
    limit = np.where(rho[live] < 1, tighter(by_angle, by_spectrum) + outward, max(sign, 0))
    ends[live] = gate_from_concentration(limit, min(Z.shape[1:]))
    return ends
