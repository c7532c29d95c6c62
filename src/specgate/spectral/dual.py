"""How far Σs⁴ can move when a unit spectrum s stays within a distance δ of σ.

The bound is a Lagrangian dual, proved in docs/certificates.md. It is written in the shifts
d = s - σ, so that nothing cancels when δ is tiny.
"""

import numpy as np

from specgate.aliases import Floats

# The multipliers are sought as (λδ, μ) in a disc. Any pair with λ ≥ 0 gives a true bound, so
# these two numbers decide only how tight it is.
DISC_RADIUS = 4.0
CUTS = 100


def spectral_reach(sigma: Floats, delta: Floats, sign: int) -> Floats:
    """An upper bound on sign · (Σs⁴ - Σσ⁴), for each of k spectra (k, n) and distances (k,).

    The dual is convex but has kinks, so it is minimized by the ellipsoid method.
    """
    delta = np.maximum(delta, np.finfo(float).eps)  # λ grows as 1/δ
    point = np.zeros((len(sigma), 2))
    axes = np.tile(DISC_RADIUS * np.eye(2), (len(sigma), 1, 1))
    best = np.full(len(sigma), np.inf)
    for _ in range(CUTS):
        allowed = np.clip(point, [0, -DISC_RADIUS], DISC_RADIUS)
        value, slope = dual(sigma, delta, allowed[:, 0] / delta, allowed[:, 1], sign)
        best = np.fmin(best, value)
        slope[:, 0] /= delta
        strayed = (point != allowed).any(axis=1, keepdims=True)
        point, axes = _cut(point, axes, np.where(strayed, point - allowed, slope))
    return best


def dual(sigma: Floats, delta: Floats, lam: Floats, mu: Floats, sign: int) -> tuple[Floats, Floats]:
    """The dual function D(λ, μ) of each spectrum, and a subgradient of shape (k, 2)."""
    radius, lam, mu = delta[:, None], lam[:, None], mu[:, None]

    def lagrangian(d: Floats) -> Floats:
        gained = d * (2 * sigma + d)  # s² - σ²
        return gained * (sign * (gained + 2 * sigma**2) - mu) - lam * d**2

    top = np.minimum(radius, 1 - sigma)
    peak = _local_maximum((lam + mu) / 2, lam * sigma / 2, sign)
    d = np.clip(peak - sigma, -radius, top)
    terms = lagrangian(d)
    if sign > 0:  # past its local maximum, +s⁴ rises again
        at_top = lagrangian(top)
        d, terms = np.where(at_top > terms, top, d), np.maximum(at_top, terms)
    slope = np.stack([delta**2 - np.vecdot(d, d), -np.vecdot(d, 2 * sigma + d)], axis=1)
    return lam[:, 0] * delta**2 + terms.sum(axis=1), slope


def _local_maximum(a: Floats, b: Floats, sign: int) -> Floats:
    """The s ≥ 0 at which sign · s³ - a s + b turns negative, for b ≥ 0; any s ≥ 0 if none does.

    Unlike Cardano's formula, these forms keep the digits of a root that is much smaller than √a.
    """
    scale = np.sqrt(np.maximum(abs(a), 1e-100) / 3)
    x = b / (2 * scale**3)
    if sign > 0:
        return 2 * scale * np.sin(np.arcsin(np.minimum(x, 1)) / 3)
    root = np.sinh(np.arcsinh(x) / 3)
    negative = a[:, 0] < 0
    x = x[negative]
    root[negative] = np.where(
        x < 1, np.cos(np.arccos(np.minimum(x, 1)) / 3), np.cosh(np.arccosh(np.maximum(x, 1)) / 3)
    )
    return 2 * scale * root


def _cut(center: Floats, axes: Floats, normal: Floats) -> tuple[Floats, Floats]:
    """The least ellipse around the half of {center + axes @ u : ‖u‖ ≤ 1} that `normal` leaves."""
    direction = np.vecdot(axes.mT, normal[:, None])
    length = np.sqrt(np.vecdot(direction, direction))[:, None]
    direction /= np.where(length > 0, length, 1)
    along = np.vecdot(axes, direction[:, None])
    shrink, stretch = 2 / 3, 2 / np.sqrt(3)  # along the direction, and across it
    axes = stretch * axes + (shrink - stretch) * along[:, :, None] * direction[:, None]
    return center - along / 3, axes
