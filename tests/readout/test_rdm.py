"""A matrix of distances is pointed out, and read as one on request."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

from specgate import readout
from specgate.comparison.api import compare_layers


def u_centered(distances):
    """After Székely and Rizzo."""
    D, n = squareform(distances) ** 2, len(squareform(distances))
    sums = D.sum(axis=0)
    return squareform(
        D - np.add.outer(sums, sums) / (n - 2) + D.sum() / (n - 1) / (n - 2), checks=False
    )


@pytest.mark.parametrize("kind", ["euclidean", "cityblock", "ratings"])
def test_rsa_and_cka_are_exact_for_any_dissimilarities(rng, kind):
    X, noise = rng.standard_normal((2, 60, 8))
    judged = pdist(X + noise).round() if kind == "ratings" else pdist(X + noise, kind)
    points = readout.from_distances(squareform(judged))
    assert readout.rsa(X, points) == pytest.approx(spearmanr(pdist(X), judged).statistic, abs=1e-12)
    expected = np.corrcoef(u_centered(pdist(X)), u_centered(judged))[0, 1]
    assert readout.cka_test(X, points).value == pytest.approx(expected, abs=1e-12)


def test_euclidean_distances_give_back_the_points(rng):
    X = 5 * rng.standard_normal((30, 3))
    found = readout.compare(X, readout.from_distances(squareform(pdist(X))), tolerance=1e-10)
    assert (found.distinguishable, found.ranks) == (False, (3, 3))


def test_undeclared_distances_are_pointed_out(rng):
    X = rng.standard_normal((20, 3))
    D = squareform(pdist(X))
    for function in (readout.rsa, readout.cka, readout.cka_test):
        with pytest.warns(UserWarning, match="Y is square and symmetric"):
            function(X, D)
    assert "from_distances" in compare_layers(X, D, permutations=0).attrs["notes"]
    assert "from_distances" not in compare_layers(X, X @ X.T, permutations=0).attrs["notes"]


def test_what_is_no_matrix_of_distances_is_refused(rng):
    X = rng.standard_normal((20, 3))
    D = squareform(pdist(X))
    for other in (X, np.corrcoef(X), np.triu(D), -D):
        with pytest.raises(ValueError, match="must be square, symmetric"):
            readout.from_distances(other)
    names = [f"s{i}" for i in range(20)]
    with pytest.raises(ValueError, match="different orders"):
        readout.rsa(pd.DataFrame(X, names[::-1]), readout.from_distances(pd.DataFrame(D, names)))
