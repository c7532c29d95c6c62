"""Seeded linear maps of a matrix's columns."""

import numpy as np
from numpy.random import Generator

from specgate.aliases import Floats


def orthogonal(rng: Generator, size: int) -> Floats:
    """A uniformly random orthogonal matrix."""
    Q, R = np.linalg.qr(rng.standard_normal((size, size)))
    return Q * np.sign(np.diag(R))


def orthogonal_fixing_ones(rng: Generator, size: int) -> Floats:
    """A random orthogonal Q with Q1 = 1, which keeps each row's mean."""
    others = np.linalg.svd(np.ones((1, size))).Vh[1:]
    return 1 / size + others.T @ orthogonal(rng, size - 1) @ others


def invertible(rng: Generator, size: int) -> Floats:
    """Far from orthogonal and far from singular: its singular values run from 1/2 to 2."""
    return orthogonal(rng, size) * np.geomspace(0.5, 2, size) @ orthogonal(rng, size)
