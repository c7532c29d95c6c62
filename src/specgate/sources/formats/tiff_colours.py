"""TIFF's colour spaces as RGB, with white at 1."""

from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC

from specgate.aliases import Floats, Maps

_RGB_TO_XYZ = np.array(  # sRGB's primaries
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)


def from_lab(stored: Maps, page: Any) -> Floats:
    """sRGB, with the file's white as white."""
    steps = 2 ** (8 * stored.itemsize)
    lab = stored.astype(np.float64)
    if page.photometric == PHOTOMETRIC.ITULAB:
        ranges = page.tags.valueof("Decode", (0, 1, 100, 1, -85, 1, 85, 1, -75, 1, 125, 1))
        low, high = _fractions(ranges).reshape(-1, 2)[: lab.shape[-1]].T
        lab = low + (high - low) * lab / (steps - 1)
    elif stored.dtype.kind != "f":
        lab %= steps
        is_icc = page.photometric == PHOTOMETRIC.ICCLAB
        lab[..., 0] *= 100 / (steps - steps // 256 if is_icc else steps - 1)
        # ICC shifts a* and b* by half their range, and CIE gives them a sign.
        shifted = lab[..., 1:] if is_icc else (lab[..., 1:] + steps // 2) % steps
        lab[..., 1:] = shifted * 256 / steps - 128
    roots = (lab[..., :1] + 16) / 116
    if lab.shape[-1] == 3:
        roots = roots + lab[..., [1, 0, 2]] * [1 / 500, 0, -1 / 200]
    linear = np.where(roots > 6 / 29, roots**3, 3 * (6 / 29) ** 2 * (roots - 4 / 29))
    if lab.shape[-1] == 3:
        linear = xyz_to_rgb(linear * _RGB_TO_XYZ.sum(axis=1))
    linear = linear.clip(0, 1)
    return np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)


def xyz_to_rgb(xyz: Maps) -> Floats:
    # A matrix product may round two pixels of one colour differently, and unflatten a flat image.
    return (xyz[..., None, :] * np.linalg.inv(_RGB_TO_XYZ)).sum(axis=-1)


def from_ycbcr(stored: Maps, page: Any) -> Floats:
    top, middle = 2**page.bitspersample - 1, 2 ** (page.bitspersample - 1)
    usual = (0, 1, top, 1, *(middle, 1, top, 1) * 2)
    black, white = _fractions(page.tags.valueof("ReferenceBlackWhite", usual)).reshape(3, 2).T
    weights = _fractions(page.tags.valueof("YCbCrCoefficients", (299, 1000, 587, 1000, 114, 1000)))
    spans = np.array([top, middle - 1, middle - 1]) / top
    luma, cb, cr = np.moveaxis((stored - black) / (white - black) * spans, -1, 0)
    red, blue = luma + 2 * (1 - weights[0]) * cr, luma + 2 * (1 - weights[2]) * cb
    green = (luma - weights[0] * red - weights[2] * blue) / weights[1]
    return np.dstack([red, green, blue]).clip(0, 1)


def _fractions(pairs: Any) -> Floats:
    return np.divide(pairs[::2], pairs[1::2])
