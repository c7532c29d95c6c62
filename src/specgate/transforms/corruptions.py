"""Changes to one map that the paper leaves outside its claims, relative to its own contrast."""

import numpy as np
from scipy.ndimage import gaussian_filter

from specgate.aliases import Floats


def contrast(F: Floats) -> float:
    """The standard deviation, for a map of any scale."""
    return float(np.ptp(F) * _unit_range(F).std())


def blur(F: Floats, pixels: float) -> Floats:
    """A Gaussian blur, with the map mirrored at its edges."""
    return gaussian_filter(F, pixels)


def gamma(F: Floats, exponent: float) -> Floats:
    """A power law between the smallest value and the largest, which both stay."""
    return F.min() + np.ptp(F) * _unit_range(F) ** exponent


def clipping(F: Floats, share: float) -> Floats:
    """Saturate this share of the range at each end."""
    cut = share * np.ptp(F)
    return F.clip(F.min() + cut, F.max() - cut)


def quantization(F: Floats, levels: float) -> Floats:
    """Round to evenly spaced levels, from the smallest value to the largest."""
    return F.min() + np.ptp(F) * (np.round(_unit_range(F) * (levels - 1)) / (levels - 1))


def illumination_ramp(F: Floats, rise: float) -> Floats:
    """Add a plane of mean zero that climbs `rise` standard deviations from corner to corner."""
    down, across = (np.linspace(-0.25, 0.25, side) for side in F.shape)
    return F + rise * contrast(F) * (down[:, None] + across)


def _unit_range(F: Floats) -> Floats:
    return (F - F.min()) / np.ptp(F)
