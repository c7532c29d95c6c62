"""Solve many equations from gradients alone, with no Jacobian: L-BFGS, projected on the bounds."""

from collections import deque
from contextlib import suppress

import numpy as np

from specgate.aliases import Floats
from specgate.synthesis.equations import Equations, OutOfCalls, Point

MEMORY = 12
LONGEST_STEP = 0.4  # a pixel's typical move, over the contrast
PATIENCE = 60  # steps in a row that take less than a hundredth off the error


def minimize(
    equations: Equations, here: Point, steps: int | None = None, enough: float = 1
) -> Point:
    """The best point found in lowering the sum of the descriptors' squared errors."""
    search, shape = equations.search, here.image.shape
    weights = equations.weights**2
    longest = LONGEST_STEP * search.reach

    def loss(point: Point) -> float:
        return float(weights @ point.residual**2 / 2) if point.defined else np.inf

    def gradient(point: Point) -> Floats:
        return equations.pull_back(point, weights * point.residual)

    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    best, record, waited, slope = here, here.excess, 0, gradient(here)
    with suppress(OutOfCalls):
        for _ in range(search.max_calls if steps is None else steps):
            if best.excess <= enough or waited == PATIENCE:
                break
            x = here.image.ravel()
            free = ~(((x <= search.low) & (slope > 0)) | ((x >= search.high) & (slope < 0)))
            if not (downhill := -slope * free).any():
                break
            if history:
                move = _inverse_hessian_times(downhill, history) * free
            else:
                move = downhill * (2 * loss(here) / (downhill @ downhill))
            move *= min(1, longest / (np.linalg.norm(move) or 1))
            for _ in range(6):
                there = equations.at(search.clip(x + move).reshape(shape))
                if loss(there) < loss(here):
                    break
                move /= 3
            else:
                if not history:
                    break
                history.clear()
                continue
            moved, new_slope = there.image.ravel() - x, gradient(there)
            turned = (new_slope - slope) * free
            if (curvature := float(moved @ turned)) > 0:
                history.append((moved, turned, curvature))
            here, slope = there, new_slope
            best = min(best, here, key=lambda point: point.excess)
            record, waited = (
                (best.excess, 0) if best.excess < 0.99 * record else (record, waited + 1)
            )
    return best


def _inverse_hessian_times(vector: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """The two-loop recursion."""
    vector, shares = vector.copy(), []
    for moved, turned, curvature in reversed(history):
        shares.append(moved @ vector / curvature)
        vector -= shares[-1] * turned
    _, turned, curvature = history[-1]
    vector *= curvature / (turned @ turned)
    for (moved, turned, curvature), share in zip(history, reversed(shares), strict=True):
        vector += (share - turned @ vector / curvature) * moved
    return vector
