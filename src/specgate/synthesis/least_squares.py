"""Lower many residuals without gradients: least squares in a few directions at a time."""

from contextlib import suppress

import numpy as np

from specgate.synthesis.equations import Equations, OutOfCalls, Point
from specgate.synthesis.jacobian import Differentiator

PATIENCE = 3  # sets of directions in a row that take less than a hundredth off the error


def fit(equations: Equations, here: Point) -> Point:
    """The best point found. With more equations than directions, it is seldom a solution."""
    search, differentiator, waited = equations.search, Differentiator(equations), 0
    weights = equations.weights
    with suppress(OutOfCalls):
        while not here.solved and waited < PATIENCE:
            basis = differentiator.basis(here.image, [], len(equations))
            slopes = weights[:, None] * differentiator.slopes(here, basis, coarse=waited == 1)
            left, sigma, right = np.linalg.svd(slopes, full_matrices=False)
            if not sigma.any():
                waited += 1
                continue
            base, parts = here, sigma * ((weights * here.residual) @ left)
            for damping in sigma[0] ** 2 * np.array([1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-12]):
                move = -(parts / (sigma**2 + damping)) @ right @ basis
                there = equations.at(search.clip(base.image + move.reshape(base.image.shape)))
                here = min(here, there, key=lambda point: point.excess)
            waited = 0 if here.excess < 0.99 * base.excess else waited + 1
    return here
