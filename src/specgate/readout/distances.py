"""Representational similarity analysis: whether the same pairs of stimuli are near and far."""

from functools import cached_property
from math import nan, sqrt

import numpy as np
import scipy

from specgate.numeric import Floats
from specgate.readout.centering import as_matrix, check_finite, check_same_stimuli
from specgate.readout.labels import check_order
from specgate.readout.linalg import compact_rows
from specgate.readout.representation import Representation, RepresentationLike, configurations
from specgate.readout.resampling import Indices, stimulus_groups

MAX_PAIRS = 2_000_000  # all pairs of 2,000 stimuli
_TIE = 1e-13  # distances closer than this, against the longest, differ only by rounding


def rsa(
    X: RepresentationLike,
    Y: RepresentationLike,
    *,
    distance: str = "euclidean",
    max_pairs: int = MAX_PAIRS,
    seed: int = 0,
) -> float:
    """Spearman's correlation between the distances of all pairs of stimuli in X and in Y.

    Parameters
    ----------
    X, Y : arrays of shapes (M, ...), or Representations
    distance : "euclidean" or "correlation"
        The second is one minus the correlation of two stimuli's features. It depends on the
        features' offsets and axes, so it needs arrays.
    max_pairs : int
        If there are more pairs, the stimuli are split at random, by `seed`, and only the pairs
        within each part count. That keeps time and memory linear in M.

    Returns
    -------
    float
        In [-1, 1], and about 0 for unrelated representations. Equal distances share their rank.

    Raises
    ------
    ValueError
        Where `cka` does, and if all the distances of one side are equal.

    Examples
    --------
    >>> X = np.array([0, 1, 3, 7])
    >>> round(rsa(X, 5 - 2 * X), 6), round(rsa(X, [0, 1, 7, 3]), 6)
    (1.0, -0.028571)
    """
    if max_pairs < 1:
        raise ValueError(f"max_pairs must be positive, but is {max_pairs}")
    if distance == "euclidean":
        x, y = configurations({"X": X, "Y": Y})
    elif distance == "correlation":
        x, y = _unit_patterns(X, "X"), _unit_patterns(Y, "Y")
        check_same_stimuli(x.shape, y.shape)
        check_order(X, Y)
    else:
        raise ValueError(f"distance must be 'euclidean' or 'correlation', not {distance!r}")
    groups = stimulus_groups(len(x), max_pairs, seed)
    first, second = RankedDistances(x, groups), RankedDistances(y, groups)
    for name, ranked in (("X", first), ("Y", second)):
        if not ranked.varies:
            raise ValueError(f"RSA is undefined: all stimuli are equally far apart in {name}")
    return first.correlation(second)


class RankedDistances:
    """The ranks of the distances within each group of stimuli, centered and of unit norm."""

    def __init__(self, values: Floats, groups: list[Indices]) -> None:
        ranks = _ranks(
            np.concatenate([scipy.spatial.distance.pdist(values[group]) for group in groups])
        )
        ranks -= ranks.mean()
        self.varies = bool(ranks.any())
        self.ranks = ranks / np.linalg.norm(ranks) if self.varies else ranks
        self._sizes = [len(group) for group in groups]

    def correlation(self, other: "RankedDistances") -> float:
        if not (self.varies and other.varies):
            return nan
        return float(np.clip(self.ranks @ other.ranks, -1, 1))

    def chance(self, other: "RankedDistances", confidence: float) -> float:
        """About what the correlation stays under with that probability, if stimuli are shuffled.

        This is the normal quantile at Mantel's variance, which is exact for one group. Distances
        split into a part that single stimuli add, with M - 1 degrees of freedom, and the rest.
        """
        M = sum(self._sizes)
        if M < 4 or not (self.varies and other.varies):
            return nan
        mine, theirs = self._share_of_single_stimuli, other._share_of_single_stimuli
        variance = mine * theirs / (M - 1) + (1 - mine) * (1 - theirs) / (len(self.ranks) - M)
        return float(scipy.special.ndtri(confidence) * sqrt(max(variance, 0)))

    @cached_property
    def _share_of_single_stimuli(self) -> float:
        ends = np.cumsum([n * (n - 1) // 2 for n in self._sizes])
        sums = (
            scipy.spatial.distance.squareform(part).sum(axis=1)
            for part in np.split(self.ranks, ends[:-1])
        )
        return sum(float(len(each) * each.var() / (len(each) - 2)) for each in sums)


def _ranks(distances: Floats) -> Floats:
    """Counts and pixels have many equal distances, which rounding must not put in an order."""
    order = np.argsort(distances)
    ascending = distances[order]
    starts = np.flatnonzero(np.diff(ascending, prepend=-np.inf) > _TIE * ascending[-1])
    counts = np.diff(starts, append=len(order))
    ranks = np.empty(len(order))
    ranks[order] = np.repeat(starts + (counts - 1) / 2, counts)
    return ranks


def _unit_patterns(X: RepresentationLike, name: str) -> Floats:
    """Rows whose Euclidean distances have the order of X's correlation distances."""
    if isinstance(X, Representation):
        raise TypeError("the correlation distance needs arrays: a Representation has no offsets")
    matrix = as_matrix(X, name)
    check_finite(matrix, name)
    if (flat := (matrix == matrix[:, :1]).all(axis=1)).any():
        raise ValueError(
            f"the correlation distance is undefined: stimulus {np.argmax(flat)} (counted from 0) "
            f"has one value for all features of {name}"
        )
    patterns = matrix.astype(np.float64)
    patterns -= patterns.mean(axis=1, keepdims=True)
    patterns /= np.hypot.reduce(patterns, axis=1, keepdims=True)
    return compact_rows(patterns)
