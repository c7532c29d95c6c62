"""The unbiased estimator of HSIC: of all stimuli, without each one, and under shuffling.

With K and L the Gram matrices of n stimuli, their diagonals set to zero, k = K1 and l = L1,

    n (n - 3) HSIC = tr(KL) - 2 kᵀl / (n - 2) + Σk Σl / ((n - 1)(n - 2))

Only the right side is computed here, since the factor cancels in CKA.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import nan, sqrt
from typing import Any, TypeAlias

import numpy as np

from specgate.numeric import Floats
from specgate.readout.resampling import Indices

_CANCELLED = 1e-12  # a share of tr(K²) under which the estimate is rounding

# Takes an order of Y's stimuli, and gives tr(KL), diagonals included, for every pair.
Products: TypeAlias = Callable[[Indices], Floats]


class Gram:
    """The Gram matrix of centered `values`, which is never formed. Its rows sum to zero."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.diagonal: Floats = np.vecdot(values, values)

    def row_products(self, other: "Gram") -> Floats:
        """(K∘L)1, without the diagonal."""
        x, y = self.values, other.values
        return np.vecdot(x @ (x.T @ y), y) - self.diagonal * other.diagonal

    def times(self, vector: Floats) -> Floats:
        """K @ vector, without the diagonal."""
        return self.values @ (self.values.T @ vector) - self.diagonal * vector

    def hsic(self, other: "Gram") -> float:
        cross = self.values.T @ other.values
        diagonals = self.diagonal @ other.diagonal
        totals = self.diagonal.sum() * other.diagonal.sum()
        return _hsic(np.vdot(cross, cross) - diagonals, diagonals, totals, len(self.values))

    def cka(self, other: "Gram") -> float:
        return float(np.clip(self.hsic(other) / sqrt(self.own_hsic * other.own_hsic), -1, 1))

    @cached_property
    def own_hsic(self) -> float:
        return float(self.hsic(self))

    @cached_property
    def own_without_each(self) -> Floats:
        return hsic_without_each(self, self)

    @property
    def has_structure(self) -> bool:
        return self.own_hsic > self._rounding

    @property
    def survives_any_omission(self) -> bool:
        """False if the structure is that of two stimuli, so that it goes with either."""
        return bool(self.own_without_each.min() > self._rounding)

    def check_structure(self, name: str) -> None:
        if not self.has_structure:
            raise ValueError(
                f"unbiased CKA is undefined: the estimator finds no structure in {name}, as when "
                "all stimuli are equally far apart, or one alone stands out"
            )

    def standardized(self, group: Indices) -> Floats:
        """A block of the U-centered matrix, scaled to a mean square of 1 over all pairs."""
        M, own = len(self.values), self.diagonal[group]
        block = self.values[group] @ self.values[group].T + np.add.outer(own, own) / (M - 2)
        block -= self.diagonal.sum() / ((M - 1) * (M - 2))
        np.fill_diagonal(block, 0)
        return block * sqrt(M * (M - 1) / self.own_hsic)

    @property
    def _rounding(self) -> float:
        return _CANCELLED * (self.own_hsic + float(self.diagonal @ self.diagonal))


def hsic_without_each(K: Gram, L: Gram) -> Floats:
    """Entry i is the estimate from all stimuli but i."""
    k_sums, l_sums, products = -K.diagonal, -L.diagonal, K.row_products(L)
    trace = products.sum() - 2 * products
    rows = k_sums @ l_sums - k_sums * l_sums - K.times(l_sums) - L.times(k_sums) + products
    totals = (k_sums.sum() - 2 * k_sums) * (l_sums.sum() - 2 * l_sums)
    return _hsic(trace, rows, totals, len(products) - 1)


def shuffled_ckas(
    Ks: Sequence[Gram], Ls: Sequence[Gram], count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Unbiased CKA of every pair, (K, L), and the same for `count` shuffles, (count, K, L)."""
    M = len(Ks[0].values)
    x_diagonals, y_diagonals = (np.array([gram.diagonal for gram in side]) for side in (Ks, Ls))
    totals = np.outer(x_diagonals.sum(axis=1), y_diagonals.sum(axis=1))
    x_sizes, y_sizes = (
        [sqrt(gram.own_hsic) if gram.has_structure else nan for gram in side] for side in (Ks, Ls)
    )
    sizes = np.outer(x_sizes, y_sizes)
    is_wide = 2 * sum(gram.values.shape[1] for gram in (*Ks, *Ls)) >= M
    products = (_through_grams if is_wide else _through_features)(Ks, Ls)

    def ckas(order: Indices) -> Floats:
        diagonals = x_diagonals @ y_diagonals[:, order].T
        return _hsic(products(order) - diagonals, diagonals, totals, M) / sizes

    null = np.empty((count, *sizes.shape))
    for shuffle in null:
        shuffle[:] = ckas(rng.permutation(M))
    return ckas(np.arange(M)), null


def _through_features(Ks: Sequence[Gram], Ls: Sequence[Gram]) -> Products:
    x, y = (np.hstack([gram.values for gram in side]) for side in (Ks, Ls))
    x_starts, y_starts = (
        np.cumsum([0, *(gram.values.shape[1] for gram in side[:-1])]) for side in (Ks, Ls)
    )

    def products(order: Indices) -> Floats:
        squares = (x.T @ y.take(order, axis=0)) ** 2
        return np.add.reduceat(np.add.reduceat(squares, x_starts, axis=0), y_starts, axis=1)

    return products


def _through_grams(Ks: Sequence[Gram], Ls: Sequence[Gram]) -> Products:
    M = len(Ks[0].values)
    rows, columns = np.triu_indices(M)
    counts = np.where(rows == columns, 1, 2)
    x_entries = np.array([(K.values @ K.values.T)[rows, columns] * counts for K in Ks])
    # With the layers on the last axis, one look-up fetches an entry for all of them.
    y_entries = np.stack([(L.values @ L.values.T).ravel() for L in Ls], axis=1)

    def products(order: Indices) -> Floats:
        shuffled = (M * order).take(rows) + order.take(columns)
        return x_entries @ y_entries.take(shuffled, axis=0)

    return products


def _hsic(trace: Any, rows: Any, totals: Any, n: int) -> Any:
    return trace - 2 * rows / (n - 2) + totals / ((n - 1) * (n - 2))
