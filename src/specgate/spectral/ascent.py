"""Projected gradient ascent of ±q on a cap: the centered unit maps within arcsin(rho) of one."""

from typing import NamedTuple

import numpy as np

from specgate.aliases import Floats
from specgate.spectral.batching import squared_norms
from specgate.spectral.gram import smaller_gram

SCOUTING_STEPS = 12  # from each start
FINISHING_STEPS = 30  # from the best of them
GROW, SHRINK = 1.5, 0.25  # the stride after a step that helps, and after one that does not
NUDGE = 1e-3


class Position(NamedTuple):
    """Where each of k searches stands."""

    maps: Floats
    q: Floats
    uphill: Floats  # the direction of ∇q


def climb(unit: Floats, rho: Floats, sign: int) -> Floats:
    """In the cap around each centered unit map, a unit map at which sign · q is large.

    Every map takes the same number of steps, so its result does not depend on its neighbours.
    """
    # A map whose non-zero singular values are equal is a stationary point, and a symmetric map
    # never leaves its symmetry. Fixed noise gets off both.
    noise = _normalized(_centered(np.random.default_rng(0).standard_normal((1, *unit.shape[1:]))))
    extreme = (_nearest_rank_one if sign > 0 else _nearest_flat_spectrum)(unit + NUDGE * noise)
    sideways = _times(2 * rho, noise)
    starts = _centered(extreme), unit + sideways, unit - sideways
    scouts = [_ascend(start, unit, rho, sign, SCOUTING_STEPS) for start in starts]
    winner = np.argmax([sign * scout.q for scout in scouts], axis=0)
    best = np.choose(winner[:, None, None], [scout.maps for scout in scouts])
    return _ascend(best, unit, rho, sign, FINISHING_STEPS).maps


def _ascend(start: Floats, unit: Floats, rho: Floats, sign: int, steps: int) -> Position:
    here, stride = _position(_onto_cap(start, unit, rho)), sign * rho
    for _ in range(steps):
        trial = _position(_onto_cap(here.maps + _times(stride, here.uphill), unit, rho))
        worse = sign * trial.q <= sign * here.q
        for new, old in zip(trial, here, strict=True):
            new[worse] = old[worse]
        here, stride = trial, stride * np.where(worse, SHRINK, GROW)
    return here


def _position(B: Floats) -> Position:
    gram = smaller_gram(B)
    q = squared_norms(gram)
    cubed = gram @ B if B.shape[1] < B.shape[2] else B @ gram
    return Position(B, q, _normalized(_centered(cubed - _times(q, B))))


def _onto_cap(B: Floats, unit: Floats, rho: Floats) -> Floats:
    """The nearest direction in the cap or in its mirror image: -B has the q of B."""
    along = np.vecdot(B.reshape(len(B), -1), unit.reshape(len(B), -1))
    across = B - _times(along, unit)
    distance = np.sqrt(squared_norms(across))
    sine = np.minimum(np.sin(np.arctan2(distance, abs(along))), rho)
    cosine = np.copysign(np.sqrt((1 - sine) * (1 + sine)), along)
    return _times(cosine, unit) + _times(sine / np.where(distance > 0, distance, 1), across)


def _nearest_flat_spectrum(Z: Floats) -> Floats:
    left, _, right = np.linalg.svd(Z, full_matrices=False)
    return left @ right


def _nearest_rank_one(Z: Floats) -> Floats:
    """Among centered maps: uvᵀ has mean zero just when u or v has."""
    candidates = np.stack([Z - Z.mean(axis, keepdims=True) for axis in (1, 2)])
    left, sigma, right = np.linalg.svd(candidates, full_matrices=False)
    by_columns, by_rows = left[..., :1] * right[..., :1, :]
    return np.where(sigma[0, :, :1, None] >= sigma[1, :, :1, None], by_columns, by_rows)


def _times(factors: Floats, block: Floats) -> Floats:
    return factors[:, None, None] * block


def _centered(block: Floats) -> Floats:
    return block - block.mean(axis=(1, 2), keepdims=True)


def _normalized(block: Floats) -> Floats:
    size = np.sqrt(squared_norms(block))
    return _times(1 / np.where(size > 0, size, 1), block)
