"""A few more calls on a few maps, which show how precisely a descriptor works.

Each change here is a smooth function of a pixel's value, so pixels that are equal stay equal.
Random shaking would break the ties of 8-bit pictures, and an entropy would leap.
"""

import numpy as np

from specgate.aliases import Floats
from specgate.descriptors.group import Group, Readings

PROBES = {
    "repeat": "the same map again, after all its other cases",
    "nudge": "the map changed by a millionth of its range",
    "distortion": "a very different map of the same range",
    "fine": "that distorted map changed by far less than float32 can hold",
    "coarse": "that distorted map changed by a few steps of float32",
}
MOST_REPEATED = 16
MOST_PROBED = 8
FINE, COARSE = 2.0**-40, 2.0**-20


def probe(group: Group, F: Floats, first: Readings, position: int, count: int) -> Floats:
    """(probe, descriptor): how far each probe moves each descriptor, or NaN where it is not made.

    `first` is the reading of F, which is at `position` in a sample of `count` maps.
    """
    changes = np.full((len(PROBES), len(group.names)), np.nan)
    if position % -(-count // MOST_REPEATED) == 0:
        changes[0] = group.changes(first, group(F[None]))
    if position % max(4, -(-count // MOST_PROBED)) == 0:
        with np.errstate(all="ignore"):
            maps = np.array(_probing_maps(F))
        if np.isfinite(maps).all():
            readings = group(maps, np.broadcast_to(F, maps.shape))
            changes[1:3] = group.changes(first.take([0, 0]), readings.take([0, 1]))
            changes[3:] = group.changes(readings.take([1, 1]), readings.take([2, 3]))
    return changes


def _probing_maps(F: Floats) -> list[Floats]:
    low, span = F.min(), np.ptp(F)
    unit = (F - low) / span
    nudged = F + COARSE * span * unit * (1 - unit)  # the extremes stay, as thresholds lie there
    speckle = np.random.default_rng(0).random(F.shape)
    # From the middle of each pixel's rounding interval, the fine change cannot tip a float32 over.
    mantissa, exponent = np.frexp(low + span * (0.05 + 0.6 * unit**2 + 0.3 * speckle))
    distorted = np.ldexp(mantissa.astype(np.float32).astype(np.float64), exponent)
    wave = distorted * np.cos(7 * (distorted - low) / span)
    return [nudged, distorted, distorted + FINE * wave, distorted + COARSE * wave]
