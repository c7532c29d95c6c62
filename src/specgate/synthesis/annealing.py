"""Many equations whose gradients are full of kinks, as a deep network's are: Adam, cooled.

A search that only goes downhill stalls in the first hollow there. Momentum carries on through.
"""

from contextlib import suppress

import numpy as np

from specgate.aliases import Floats
from specgate.synthesis.equations import Equations, OutOfCalls, Point
from specgate.synthesis.quasi_newton import minimize

FIRST_STEP = 0.11  # a pixel's move, over the contrast
MOMENTUM, SMOOTHING = 0.8, 0.95  # short memories, since the gradient soon forgets too
MOST_STEPS = 400
TRIAL_STEPS, HARD = 4, 0.2  # it is hard if these steps of L-BFGS leave this share of the error


def solve_by_gradients(equations: Equations, here: Point) -> Point:
    """L-BFGS, with annealing first where that alone would stall."""
    with suppress(OutOfCalls):
        if _has_kinks(equations, here):
            start, here = here, minimize(equations, here, TRIAL_STEPS)
            if here.excess > max(1, HARD * start.excess):
                here = _anneal(equations, here)
    return minimize(equations, here)


def _has_kinks(equations: Equations, here: Point) -> bool:
    """A smooth gradient changes in proportion to a step, and one with kinks as its square root."""
    search, weights = equations.search, equations.weights**2 * here.residual
    slope = equations.pull_back(here, weights)
    changes = []
    for size in (1e-2, 1e-4):
        if not (there := equations.at(search.shaken(here.image, size))).defined:
            return False
        changes.append(np.linalg.norm(equations.pull_back(there, weights) - slope))
    return bool(changes[1] > max(0.03 * changes[0], 1e-4 * np.linalg.norm(slope)))


def _anneal(equations: Equations, here: Point) -> Point:
    search, best = equations.search, here
    steps = min(MOST_STEPS, search.max_calls - search.calls)
    mean, square = np.zeros((2, here.image.size))
    for step in range(steps):
        slope = _slope_of_the_error(equations, here)
        mean += (1 - MOMENTUM) * (slope - mean)
        square += (1 - SMOOTHING) * (slope**2 - square)
        size = np.sqrt(square / (1 - SMOOTHING ** (step + 1)))
        direction = mean / (1 - MOMENTUM ** (step + 1)) / np.where(size > 0, size, 1)
        move = FIRST_STEP * search.contrast * (1 - step / steps) * direction
        here = equations.at(search.clip(here.image - move.reshape(here.image.shape)))
        best = min(best, here, key=lambda point: point.excess)
        if best.solved or not here.defined:
            break
    return best


def _slope_of_the_error(equations: Equations, point: Point) -> Floats:
    """Not of its square, whose early gradients would outweigh the late ones."""
    weighted = equations.weights * point.residual
    return equations.pull_back(point, equations.weights * weighted / np.linalg.norm(weighted))
