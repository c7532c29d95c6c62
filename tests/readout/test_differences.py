"""Which pair is more alike, and on which stimuli two sides disagree."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata
from skimage import data

from specgate import readout
from specgate.comparison.api import compare_layers


def test_a_sure_difference_is_found_where_the_intervals_overlap(rng):
    X, noise = rng.standard_normal((2, 150, 8))
    near, far = (X, X + noise), (X, X + 1.1 * noise)
    assert readout.cka_test(*near).low < readout.cka_test(*far).high
    found, back = readout.cka_difference(near, far), readout.cka_difference(far, near)
    assert found.value == pytest.approx(readout.cka_unbiased(*near) - readout.cka_unbiased(*far))
    assert found.p < 0.001 < found.low
    assert (back.low, back.high, back.p) == pytest.approx((-found.high, -found.low, found.p))
    assert readout.cka_difference(near, far, confidence=1 - 0.01).low < found.low


def test_a_pair_does_not_differ_from_its_own_rotation(rng, rotation):
    X, Y = rng.standard_normal((2, 50, 4))
    assert readout.cka_difference((X, Y), (3 * Y @ rotation(4), X)).p > 0.99
    with pytest.raises(TypeError, match="two pairs"):
        readout.cka_difference(X, Y)
    with pytest.raises(ValueError, match="no structure in V"):
        readout.cka_difference((X, Y), (X, np.eye(50)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stimuli", "features", "decay", "first", "second"),
    [(40, 5, 0, 0.5, 0.3), (40, 200, 0, 0.5, 0.5), (80, 20, 1, 0.7, 0.69), (60, 60, 0.5, 0.1, 0)],
)
def test_the_interval_holds_the_true_difference(rng, stimuli, features, decay, first, second):
    """Features that correlate one by one, by ρ, have a CKA of ρ²."""
    hits = []
    for _ in range(600):
        X, E, F = rng.standard_normal((3, stimuli, features)) / np.arange(1, features + 1) ** decay
        Y, V = (np.sqrt(cka) * X + np.sqrt(1 - cka) * N for cka, N in ((first, E), (second, F)))
        found = readout.cka_difference((X, Y), (X, V))
        hits.append(found.low <= first - second <= found.high)
    assert 0.92 <= np.mean(hits) <= 0.98


def test_layers_that_cannot_be_told_from_the_best_are_tied_and_framed(rng):
    half, noise, more = rng.standard_normal((3, 50, 6))
    X = np.vstack([half, -half])
    one = X + np.vstack([noise, more])
    # Swapping the halves only changes the sign of X, so `other` has just the same CKA.
    ys = {
        "one": one,
        "far": X + 2 * rng.standard_normal(X.shape),
        "other": np.roll(one, 50, axis=0),
    }
    pairs = compare_layers(X, ys, permutations=99)
    assert pairs["tied"].values.tolist() == [[True, False, True]]
    best = list(ys.values())[pairs["best"].item()]
    expected = readout.cka_difference((X, best), (X, ys["far"]))
    assert pairs["shortfall_low"].sel(y="far").item() == pytest.approx(expected.low)
    assert [frame.get_x() + 0.5 for frame in pairs.plot().axes[0].patches] == [0, 2]


def test_grey_puts_together_what_only_colour_tells_apart(rng):
    """Each picture is another face, in red or in blue."""
    faces = data.lfw_subset()[:100, 2::4, 2::4, None]
    is_red = rng.random(100) < 0.5
    colour = faces * np.where(is_red[:, None], [1, 0.3, 0], [0, 0.3, 1])[:, None, None]
    grey = colour.mean(axis=-1)
    found = readout.disagreements(grey, colour)
    near_in_grey = found[found["near_in"] == "x"]
    assert len(near_in_grey) == 6
    assert (is_red[near_in_grey["first"]] != is_red[near_in_grey["second"]]).all()
    assert found["near_in"][0] == "x"
    assert found[["first", "second"]].stack().is_unique
    assert (found[["x_rank", "y_rank"]].min(axis=1) <= 0.02).all()
    for name, pixels in (("x_rank", grey), ("y_rank", colour)):
        ranks = squareform((rankdata(pdist(pixels.reshape(100, -1))) - 1) / 4949)
        np.testing.assert_allclose(found[name], ranks[found["first"], found["second"]])


def test_equal_sides_and_repeats_are_no_disagreement(rng, rotation):
    X = rng.integers(0, 4, (60, 40))
    assert readout.disagreements(X, 0.1 * X @ rotation(40)).empty
    shown = np.repeat(np.arange(60), 2)
    found = readout.disagreements(X[shown], rng.standard_normal((120, 3)))
    assert len(found) == 12
    assert (shown[found["first"]] != shown[found["second"]]).all()
