"""What exact arithmetic says that the gate, a ridge readout and CCA see of a change to a map.

Each "blind" is a theorem. Each "sees" holds for a map in general position, and small or periodic
maps are often not: a permutation may be the identity, swap equal rows, or only flip a sign. Those
exceptions are found from the definitions, without the functions that give the verdicts.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from specgate.aliases import Floats

Flags: TypeAlias = NDArray[np.bool_]

OBSERVERS = ["gate", "ridge", "cca"]
SEEN_BY = {
    "offset": [],
    "column_permutation": [],
    "gain": ["ridge"],
    "row_permutation": ["ridge", "cca"],
    "transpose": ["ridge", "cca"],
    "orthogonal_fixing_ones": [],
    "orthogonal": ["gate"],
    "invertible": ["gate", "ridge"],
}
# What counts as zero, in units of the rounding. The first decides, and where the others disagree
# the stored map does not show whether it is an exception.
CUTS = np.array([1, 0.1, 100])


def predict(change: str, X: Floats, Y: Floats) -> tuple[Flags, Flags]:
    """For each observer: whether it tells X from Y, and whether that is too close to call."""
    zero = max(rounding_of(X), rounding_of(Y)) * CUTS
    sees = {observer: np.zeros(len(CUTS), bool) for observer in OBSERVERS}
    if "gate" in SEEN_BY[change]:
        # Every centered map of rank one has gate 1.
        sees["gate"] = np.maximum(_rank(X - X.mean(), zero), _rank(Y - Y.mean(), zero)) > 1
        if change == "orthogonal":  # the gate's one mean is all that this can disturb
            sees["gate"] &= len(X) * max(abs(X.mean()), abs(Y.mean())) > zero
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    if "ridge" in SEEN_BY[change]:
        sees["ridge"] = np.linalg.norm(_root_of_gram(X) - _root_of_gram(Y)) > zero
    if "cca" in SEEN_BY[change]:
        # The column spaces agree if both together span no more than either.
        sees["cca"] = _rank(np.hstack([X, Y]), zero) > np.minimum(_rank(X, zero), _rank(Y, zero))
    by_cut = np.transpose(list(sees.values()))
    return by_cut[0], (by_cut != by_cut[0]).any(axis=0)


def rounding_of(F: Floats) -> float:
    """The norm of the error that one product with a matrix may leave in F."""
    return float(4 * len(F) * np.finfo(float).eps * np.linalg.norm(F))


def _rank(F: Floats, cuts: Floats) -> NDArray[np.intp]:
    return (np.linalg.svdvals(F)[:, None] > cuts).sum(axis=0)


def _root_of_gram(X: Floats) -> Floats:
    """√(XXᵀ), which unlike XXᵀ shows a faint direction at its own size."""
    left, sizes, _ = np.linalg.svd(X, full_matrices=False)
    return left * sizes @ left.T
