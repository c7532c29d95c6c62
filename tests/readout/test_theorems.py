"""The readout theorems on seeded representations. Each has a control that breaks a premise."""

import numpy as np
import pytest
from numpy.linalg import norm
from numpy.testing import assert_allclose

from specgate import readout
from specgate.readout import compare, decode, gaps, gram_from_kernel, kernel

ROUNDING = 1e-12


@pytest.fixture(params=[(40, 2), (40, 7), (12, 11), (10, 25)], ids=str)
def X(request, rng):
    return rng.standard_normal(request.param) + rng.standard_normal(request.param[1])


def centered(X):
    return X - X.mean(axis=0)


def solved_kernel(X, a, b):
    """The definition, with no factorization."""
    X, (M, d) = centered(X), X.shape
    return X @ np.linalg.solve(a * X.T @ X / M + b * np.eye(d), X.T) / M


@pytest.mark.parametrize(("a", "b"), [(1, 0.01), (0, 2), (3, 0.5)])
def test_the_kernel_is_its_definition_and_fixes_the_gram_matrix(X, a, b):
    K, gram = kernel(X, a, b), centered(X) @ centered(X).T / len(X)
    assert_allclose(K, solved_kernel(X, a, b), atol=ROUNDING)
    assert_allclose(gram_from_kernel(K, a, b), gram, atol=1e-11)
    assert not np.allclose(gram_from_kernel(K, a, 2 * b), gram)


def test_the_kernel_decodes_what_a_fitted_ridge_readout_does(X, rng):
    (M, d), tasks = X.shape, rng.standard_normal((len(X), 3))
    design = np.vstack([centered(X), np.sqrt(0.1 * M) * np.eye(d)])
    weights = np.linalg.lstsq(design, np.vstack([tasks, np.zeros((d, 3))]))[0]
    assert_allclose(decode(X, tasks, b=0.1), centered(X) @ weights, atol=ROUNDING)
    assert not np.allclose(decode(X, tasks, b=0.2), centered(X) @ weights)


def test_without_a_ridge_the_kernel_projects_on_the_column_space(X):
    projection = centered(X) @ np.linalg.pinv(centered(X), rtol=1e-10)
    assert_allclose(kernel(X, b=0), projection, atol=ROUNDING)
    assert_allclose(kernel(X, a=4, b=0), projection / 4, atol=ROUNDING)


@pytest.mark.parametrize("extra", [0, 3])
@pytest.mark.parametrize(("a", "b"), [(1, 1e-13), (1, 0.01), (1, 1e6), (0, 1)])
def test_a_ridge_readout_is_blind_to_orthogonal_maps_and_no_others(X, rotation, extra, a, b):
    d = X.shape[1]
    Y = X @ rotation(d, d + extra) - 4
    for first, second in [(X, Y), (Y, X)]:
        result = compare(first, second, a, b)
        assert (result.distinguishable, result.ill_determined, result.task) == (False, False, None)
        assert result.residual < result.tolerance < ROUNDING * 10
        assert_allclose(centered(first) @ result.map, centered(second), atol=ROUNDING)
        assert_allclose(np.linalg.svdvals(result.map), 1, atol=ROUNDING)

    Y[:, 0] *= 1 + 1e-8
    result = compare(X, Y, a, b)
    assert (result.distinguishable, result.ill_determined, result.map) == (True, False, None)
    assert result.residual > result.tolerance
    assert norm(result.task) == pytest.approx(1)


@pytest.mark.parametrize("dependent", [0, 2])
@pytest.mark.parametrize("extra", [0, 3])
def test_cca_is_blind_to_invertible_maps_and_no_others(rng, dependent, extra):
    X = rng.standard_normal((40, 5)) @ rng.standard_normal((5, 5 + dependent))
    Y = X @ rng.standard_normal((5 + dependent, 5 + dependent + extra)) + 2
    result = compare(X, Y, b=0)
    assert not (result.distinguishable or result.ill_determined or result.vacuous)
    assert result.ranks == (5, 5)
    assert_allclose(centered(X) @ result.map, centered(Y), atol=1e-10)
    assert np.linalg.matrix_rank(result.map, rtol=1e-6) == 5 + dependent

    flattened = X[:, :4] @ rng.standard_normal((4, 5))
    for first, second in [(X, flattened), (flattened, X), (X, np.tanh(X))]:
        result = compare(first, second, b=0)
        assert (result.distinguishable, result.ill_determined) == (True, False)
    assert compare(X, flattened, b=0).gap == pytest.approx(1)


def test_cca_is_vacuous_when_both_ranks_are_full(rng):
    X, Y = rng.standard_normal((2, 10, 30))
    result = compare(X, Y, b=0)
    assert (result.distinguishable, result.vacuous, result.ranks) == (False, True, (9, 9))
    assert "vacuous" in repr(result)
    assert_allclose(centered(X) @ result.map, centered(Y), atol=1e-10)
    assert not compare(X, Y).vacuous
    assert not compare(X, Y[:, :8], b=0).vacuous


@pytest.mark.parametrize(("a", "b"), [(1, 0), (1, 0.01), (2, 5), (0, 1)])
def test_the_task_attains_the_gap_and_no_other_exceeds_it(X, rng, a, b):
    Y = np.tanh(X @ rng.standard_normal((X.shape[1], 4)))
    result, difference = compare(X, Y, a, b), kernel(X, a, b) - kernel(Y, a, b)
    assert result.gap == pytest.approx(norm(difference, 2), rel=1e-10)
    assert norm(difference @ result.task) == pytest.approx(result.gap, rel=1e-10)
    assert norm(result.task) == pytest.approx(1, rel=ROUNDING)
    assert gaps(X, Y, [b], a) == pytest.approx([result.gap])


@pytest.mark.parametrize(("width", "b"), [(6, 0.01), (6, 0), (2, 0)])
def test_the_task_depends_on_the_kernels_alone(rng, rotation, width, b):
    """At b = 0 the gap is attained with both signs, or by a whole space if the ranks differ."""
    X, Y = rng.standard_normal((30, 6)), rng.standard_normal((30, width))
    task = compare(X, Y, b=b).task
    assert task.max() > -task.min()
    for _ in range(8):
        assert_allclose(compare(X @ rotation(6), Y @ rotation(width), b=b).task, task, atol=1e-9)


def test_many_stimuli_give_what_the_features_products_do(rng):
    """Enough rows to be factorized in blocks."""
    X = rng.standard_normal((7001, 4))
    Y = np.tanh(X[:, :3])
    result, x, y = compare(X, Y, a=0, b=1), centered(X), centered(Y)
    image = (x @ (x.T @ result.task) - y @ (y.T @ result.task)) / len(X)
    assert_allclose(image, result.gap * result.task, atol=ROUNDING)
    both = np.hstack([x, y])
    eigenvalues = np.linalg.eigvals(both.T @ both * [1, 1, 1, 1, -1, -1, -1]) / len(X)
    assert result.gap == pytest.approx(abs(eigenvalues).max())


def test_mean_disagreement_over_random_tasks_is_the_squared_gulp_distance(rng):
    X, Y = rng.standard_normal((2, 20, 4))
    tasks = rng.standard_normal((20, 20_000))
    squared = ((decode(X, tasks) - decode(Y, tasks)) ** 2).sum(axis=0)
    error = squared.std() / np.sqrt(len(squared))
    assert abs(squared.mean() - readout.gulp(X, Y) ** 2) < 4 * error
    assert abs(squared.mean() - readout.gulp(X, Y, ridge=0.5) ** 2) > 4 * error


def test_gram_recovery_says_when_it_loses_digits(rng):
    X = rng.standard_normal((20, 3))
    with pytest.warns(readout.PrecisionWarning, match="relative error of about"):
        gram = gram_from_kernel(kernel(X, b=1e-11), b=1e-11)
    assert 1e-9 < norm(gram - centered(X) @ centered(X).T / 20) < 1e-3
    with pytest.raises(ValueError, match="erased the Gram matrix"):
        gram_from_kernel(np.eye(3), b=1e-20)
    with pytest.raises(ValueError, match="only the column space"):
        gram_from_kernel(kernel(X, b=0), b=0)
    for no_kernel in (np.triu(np.ones((3, 3))) / 9, -np.eye(3)):
        with pytest.raises(ValueError, match="symmetric and positive"):
            gram_from_kernel(no_kernel)
