"""Search for the disturbances of a given relative size that move the gate furthest."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from specgate.aliases import Floats, Maps
from specgate.spectral.ascent import climb
from specgate.spectral.batching import squared_norms
from specgate.spectral.budget import at_each_rho
from specgate.spectral.centering import center
from specgate.spectral.certificate import rounding_allowance

# Erasing a map would leave only rounding error, whose gate is arbitrary. At this rho the disturbed
# map keeps 4e-5 of its contrast, and can point almost anywhere.
LARGEST_RHO = 1 - 1e-9


def worst_disturbance(
    F: ArrayLike, rho: ArrayLike, *, threads: int | None = None
) -> tuple[Any, Any]:
    """Disturbances with ‖E‖ ≤ rho ‖Z‖ that push the gate as low and as high as a search can.

    The search is local and deterministic. The true extremes lie between the gates that it attains
    and the ends of `certified_interval`, which takes the same arguments and raises the same errors.

    Returns
    -------
    E_low, E_high : float64 of shape (..., H, W)
        The leading axes are those of `F` and `rho`, broadcast. The limit on the norm also holds
        for what is left of E after `F + E` is rounded to float64. Both are zero for a flat map,
        and NaN for a map that holds NaN or infinity.

    Examples
    --------
    >>> from specgate import gate
    >>> F = np.array([[3, 1, 4], [1, 5, 9], [2, 6, 5]])
    >>> E_low, E_high = worst_disturbance(F, 0.1)
    >>> gate([F + E_low, F, F + E_high]).round(3)
    array([0.647, 0.707, 0.775])
    >>> round(float(np.linalg.norm(E_low) / np.linalg.norm(F - F.mean())), 12)
    0.1
    """
    lowering, raising = (
        at_each_rho(partial(_disturbance, sign=s), F, rho, returns_maps=True, threads=threads)
        for s in (-1, 1)
    )
    return lowering, raising


def _disturbance(block: Maps, rho: Floats, sign: int) -> Floats:
    Z, exponent, energy = center(block)
    E = np.zeros_like(Z)
    E[np.isnan(energy)] = np.nan
    live = (energy > 0) & (rho > 0)
    if not live.any():
        return E
    size = np.sqrt(energy[live])[:, None, None]
    unit, rho = Z[live] / size, np.minimum(rho[live], LARGEST_RHO)
    direction = climb(unit, rho, sign)

    # The nearest point on the ray through the direction, pulled in if rounding overshoots.
    step = (direction * unit).sum(axis=(1, 2), keepdims=True) * direction - unit
    allowed = rho * (1 - rounding_allowance(*Z.shape[1:]))
    step *= (allowed / np.maximum(allowed, np.sqrt(squared_norms(step))))[:, None, None]
    E[live] = _rounded_inward(block[live], size * step, exponent[live, None, None])
    return E


def _rounded_inward(F: Maps, step: Floats, exponent: Maps) -> Floats:
    """step * 2**exponent, shortened pixel by pixel so that adding it to F cannot lengthen it."""
    F = F.astype(np.longdouble if F.dtype.itemsize > 8 else np.float64)
    moved = F + np.ldexp(step, exponent)
    too_far = abs(np.ldexp(moved - F, -exponent)) > abs(step)
    E = (np.where(too_far, np.nextafter(moved, F), moved) - F).astype(np.float64)
    return np.where(np.isfinite(moved) & np.isfinite(F + E), E, 0)
