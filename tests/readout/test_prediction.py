"""Predictivity finds the share that theory gives, nothing in noise, and what was planted."""

import numpy as np
import pytest

from specgate.readout import Representation, predictivity
from specgate.readout.ridge import RIDGES, Fold, Regression


def correlation(first, second):
    return abs(np.corrcoef(first, second)[0, 1])


@pytest.mark.parametrize("features", [5, 60])
def test_the_readout_is_ridge_regression_with_an_intercept(rng, features):
    X, Y = rng.standard_normal((30, features)), rng.standard_normal((30, 3))
    held_out = np.arange(24, 30)
    source, target = Fold(X, held_out), Fold(Y, held_out)
    x, y = X - X[:24].mean(axis=0), Y[:24, 0] - Y[:24, 0].mean()
    ridge = RIDGES[7] * np.linalg.norm(x[:24], 2) ** 2
    weights = np.linalg.solve(x[:24].T @ x[:24] + ridge * np.eye(features), x[:24].T @ y)
    found = Regression(source, target).predict_at_each_ridge(target.axes[0])[7]
    np.testing.assert_allclose(found, x[24:] @ weights)


@pytest.mark.parametrize("x_features", [3, 79, 80, 2000])
@pytest.mark.parametrize("y_features", [1, 300])
def test_noise_scores_about_zero_at_any_width(rng, x_features, y_features):
    """A fold trains on 80 stimuli, which 79 features fit exactly and worst."""
    found = [
        predictivity(rng.standard_normal((100, x_features)), rng.standard_normal((100, y_features)))
        for _ in range(4)
    ]
    assert max(abs(each.share) for each in found) < (0.1 if y_features == 1 else 0.002)
    assert np.mean([each.task_share for each in found]) < 0.1


def test_the_interval_covers_the_share_of_signal(rng):
    hits = 0
    for _ in range(100):
        X, noise = rng.standard_normal((2, 400, 2))
        found = predictivity(X, np.sqrt(3) * X + noise)
        hits += found.low <= 0.75 <= found.high
    assert 89 <= hits <= 99
    assert found.high - found.low < 0.1


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e200])
def test_neither_scale_nor_rotation_nor_offset_matters(rng, rotation, scale):
    X = rng.standard_normal((50, 70)) / np.arange(1, 71)
    Y = np.tanh(X[:, :6]) + 0.1 * rng.standard_normal((50, 6))
    plain = predictivity(X, Y)
    moved = predictivity(scale * (X @ rotation(70) + 5), Representation(Y @ rotation(6) / scale))
    assert 0.5 < plain.share < 1
    for name in ("share", "low", "high", "task", "task_share", "task_variance"):
        assert getattr(moved, name) == pytest.approx(getattr(plain, name), abs=1e-8)


@pytest.mark.parametrize(
    ("stimuli", "features", "strength", "noise"),
    [(300, 40, 1, 0.01), (300, 40, 0.3, 0.001), (300, 40, 5, 0.1), (100, 400, 1, 0.02)],
)
def test_a_planted_feature_is_the_task_that_is_found(
    rng, rotation, stimuli, features, strength, noise
):
    shared = rng.standard_normal((stimuli, 8)) * np.linspace(3, 1, 8)
    planted = rng.standard_normal(stimuli)
    X, Y = (
        each @ rotation(each.shape[1], features) + noise * rng.standard_normal((stimuli, features))
        for each in (shared, np.column_stack([shared, strength * planted]))
    )
    lacking, having = predictivity(X, Y), predictivity(Y, X)
    # On n training stimuli, eight features explain 8 / n of the planted one by chance.
    assert 1 - correlation(lacking.task, planted) ** 2 < 3 * 8 / (0.8 * stimuli)
    assert lacking.task_share < 0.05
    assert lacking.task_stability > 0.95
    variance = strength**2 * planted.var() / Y.var(axis=0).sum()
    assert lacking.task_variance == pytest.approx(variance, rel=0.25)
    # The other way there is only faint noise to miss, and that is no finding.
    assert having.task_share > 0.9


def test_a_task_that_lies_in_faint_features_is_not_called_missing(rng):
    Y = rng.standard_normal((200, 6))
    found = predictivity(Y * [1e5, 1e5, 1, 1, 1, 1], Y)
    assert (found.share, found.task_share) == pytest.approx((1, 1), abs=1e-6)


def test_a_fold_may_be_constant_and_stimuli_may_come_class_by_class(rng):
    X = rng.standard_normal((40, 3))
    assert abs(predictivity(np.arange(40) == 0, X).share) < 0.01
    assert predictivity(X, np.arange(40) == 0).share < 0.01
    classes = np.repeat(np.eye(5), 20, axis=0)
    assert predictivity(classes, classes @ rng.standard_normal((5, 3))).share > 0.999
