"""The gate in rational arithmetic: the reference for every accuracy test."""

from fractions import Fraction

import numpy as np


def exact_gate(F, *, centered=True):
    """The gate of the stored values of one map, rounded once at the end."""
    F = np.asarray(F)
    if F.dtype.kind in "biu":
        pixels = [Fraction(int(value)) for value in F.flat]
    else:
        pixels = [Fraction(*value.as_integer_ratio()) for value in F.astype(np.longdouble).flat]
    # The gate ignores gain, so clearing the denominators leaves only integer arithmetic.
    denominator = max(pixel.denominator for pixel in pixels)
    whole = np.array([int(pixel * denominator) for pixel in pixels], object).reshape(F.shape)
    Z = whole * F.size - whole.sum() if centered else whole
    energy = (Z * Z).sum()
    if energy == 0:
        return 0.5
    n = min(F.shape)
    q = Fraction(((Z @ Z.T) ** 2).sum(), energy**2)
    return float(Fraction(1, 2) + (n * q - 1) / (2 * (n - 1)))
