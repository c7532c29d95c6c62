"""Unbiased CKA with an interval and a p-value, for one pair or for every pair of two lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan, sqrt

import numpy as np
import scipy

from specgate.numeric import Floats
from specgate.readout.hsic import Gram, hsic_without_each, shuffled_ckas
from specgate.readout.representation import RepresentationLike, configurations
from specgate.readout.resampling import check_confidence, stimulus_groups
from specgate.readout.scores import cka

FEWEST_TO_TEST = 5  # the estimator needs four, and the jackknife leaves one out
MAX_SHUFFLED = 2_000  # stimuli. With so many, chance gives a CKA of about 0.001.
_PAIRS_PER_STIMULUS = 128  # enough to estimate how much a single pair of stimuli varies
_TIE = 1e-10  # a shuffle that gives the same value must count as reaching it


@dataclass(frozen=True, repr=False)
class CKATest:
    """What `cka_test` found.

    Attributes
    ----------
    value : float
        Unbiased CKA, as `cka_unbiased` gives it.
    low, high : float
        The interval for the CKA of the population that the stimuli were drawn from.
    p : float
        The share of shuffles, the true order counted among them, that score at least `value`.
    adjusted_p : float
        The same for the best score of all pairs that were tested together; for one pair, `p`.
    chance : float
        The score that shuffled stimuli stay under with probability `confidence`.
    confidence : float
    """

    value: float
    low: float
    high: float
    p: float
    adjusted_p: float
    chance: float
    confidence: float

    def __repr__(self) -> str:
        return (
            f"Unbiased CKA is {self.value:.3f} ({self.confidence:.0%} interval {self.low:.3f} to "
            f"{self.high:.3f}). Chance gives up to {self.chance:.3f}; p = {self.p:.2g}."
        )


def cka_test(
    X: RepresentationLike,
    Y: RepresentationLike,
    *,
    confidence: float = 0.95,
    permutations: int = 1000,
    seed: int = 0,
    max_shuffled: int | None = MAX_SHUFFLED,
) -> CKATest:
    """Unbiased CKA, with a jackknife interval and a permutation test of independence.

    Both take the stimuli for independent draws. Frames of one video, or several crops of one
    picture, make the interval too narrow and p too small.

    Parameters
    ----------
    X, Y : arrays of shapes (M, ...), or Representations
        At least five stimuli. Under about thirty, the interval is rough.
    confidence : float
        The interval's level.
    permutations : int
        How often Y's stimuli are shuffled. p is at least 1 / (permutations + 1). With 0, p and
        `chance` are NaN.
    seed : int
    max_shuffled : int or None
        Of more stimuli than this, p and `chance` come from that many, taken at random. The test
        stays exact, and at the default it misses only a CKA under about 0.002. None takes all.

    Returns
    -------
    CKATest

    Raises
    ------
    ValueError
        Where `cka_unbiased` does.

    Examples
    --------
    >>> X, noise = np.random.default_rng(0).standard_normal((2, 200, 300))
    >>> related = cka_test(X, X + noise)
    >>> related.low < 0.5 < related.high, round(related.p, 3)
    (True, 0.001)
    >>> cka_test(X, noise).p > 0.05
    True
    """
    x, y = configurations({"X": X, "Y": Y})
    if len(x) < FEWEST_TO_TEST:
        raise ValueError(f"too few stimuli: the test needs {FEWEST_TO_TEST}, not {len(x)}")
    for name, values in (("X", x), ("Y", y)):
        Gram(values).check_structure(name)
    ((test,),) = cka_tests(
        [x],
        [y],
        confidence=confidence,
        permutations=permutations,
        seed=seed,
        max_shuffled=max_shuffled,
    )
    return test


def cka_tests(
    xs: Sequence[Floats],
    ys: Sequence[Floats],
    *,
    confidence: float,
    permutations: int,
    seed: int,
    max_shuffled: int | None = MAX_SHUFFLED,
) -> list[list[CKATest]]:
    """`cka_test` for every pair of two lists of configurations, with NaN where it is undefined.

    All pairs meet the same shuffles, so that p is adjusted by their maximum, after Westfall and
    Young. Bonferroni's rule could never reach 0.05 with 64 pairs and 1,000 shuffles. The scores
    need no standardizing for this: under shuffling, each has a variance of 2 / (M (M - 3)).
    """
    check_confidence(confidence)
    if permutations < 0:
        raise ValueError(f"permutations must not be negative, but is {permutations}")
    if max_shuffled is not None and max_shuffled < FEWEST_TO_TEST:
        raise ValueError(f"max_shuffled must be at least {FEWEST_TO_TEST}, but is {max_shuffled}")
    rng = np.random.default_rng(seed)
    x_grams, y_grams = [Gram(x) for x in xs], [Gram(y) for y in ys]
    estimates = [[_estimate(K, L, confidence) for L in y_grams] for K in x_grams]

    if max_shuffled is not None and len(xs[0]) > max_shuffled:
        chosen = rng.choice(len(xs[0]), max_shuffled, replace=False)
        x_grams, y_grams = (
            [Gram(values[chosen] - values[chosen].mean(axis=0)) for values in side]
            for side in (xs, ys)
        )
    observed, null = shuffled_ckas(x_grams, y_grams, permutations, rng)
    best = np.fmax.reduce(null, axis=(1, 2))

    def test(i: int, j: int) -> CKATest:
        if not permutations or np.isnan(observed[i, j]):
            return CKATest(*estimates[i][j], nan, nan, nan, confidence)
        p, adjusted_p = (
            (1 + int((scores >= observed[i, j] - _TIE).sum())) / (1 + permutations)
            for scores in (null[:, i, j], best)
        )
        chance = float(np.quantile(null[:, i, j], confidence))
        return CKATest(*estimates[i][j], p, adjusted_p, chance, confidence)

    return [[test(i, j) for j in range(len(ys))] for i in range(len(xs))]


def _estimate(K: Gram, L: Gram, confidence: float) -> tuple[float, float, float]:
    """Unbiased CKA and the two ends of its interval."""
    if not (K.has_structure and L.has_structure):
        return nan, nan, nan
    M = len(K.values)
    value = K.cka(L)
    if not (K.survives_any_omission and L.survives_any_omission):
        return value, -1.0, 1.0
    if abs(value) == 1:
        return value, value, value
    without = hsic_without_each(K, L) / np.sqrt(K.own_without_each * L.own_without_each)
    jackknife = (M - 1) * float(without.var())
    # The jackknife counts twice what pairs of stimuli add to the variance. Where the features are
    # many, or the two sides unrelated, that is most of it.
    least = min(_variance_of_pairs(K, L, value), jackknife)
    variance = max(jackknife - least, least)

    # On Fisher's scale the variance no longer vanishes near 1. Near 0 it still grows with CKA, as
    # that of a squared correlation does. So each end is found from the variance at that end, as in
    # Wilson's interval.
    t = scipy.special.stdtrit(M - 1, (1 + confidence) / 2) / (1 - value**2)
    biased = cka(K.values, L.values)
    growth = jackknife * (1 - biased) / (biased * (1 + biased)) if biased else 0
    shift = t**2 * growth / 2
    margin = sqrt(shift**2 + t**2 * variance)
    steps = np.array([min(shift - margin, -t * sqrt(least)), shift + margin])
    low, high = np.tanh(np.arctanh(value) + steps)
    return value, min(float(low), value), max(float(high), value)


def _variance_of_pairs(K: Gram, L: Gram, value: float) -> float:
    """The second-order term of CKA's variance, which no single stimulus accounts for."""
    M = len(K.values)
    energy = freedom = 0.0
    for group in stimulus_groups(M, M * _PAIRS_PER_STIMULUS):
        a, b = K.standardized(group), L.standardized(group)
        influence = a * b - value / 2 * (a * a + b * b)
        n, sums = len(group), influence.sum(axis=1)
        energy += np.vdot(influence, influence) - 2 * (sums @ sums) / (n - 2)
        energy += sums.sum() ** 2 / ((n - 1) * (n - 2))
        freedom += n * (n - 3)
    return max(0.0, 2 * energy / freedom / (M * (M - 1)))
