"""The paper's theorems on seeded maps. Each has a control that breaks one of its premises."""

import numpy as np
import pytest
from numpy.linalg import norm

from specgate import (
    apply_gate,
    concentration,
    difference_energy,
    disturbance_bound,
    gate,
    gate_gradient,
    participation,
)

ROUNDING = 1e-13


@pytest.fixture
def rng():
    return np.random.default_rng(2025)


@pytest.fixture(params=[(2, 2), (3, 8), (9, 4), (16, 16)], ids=str)
def F(request, rng):
    """Two hundred maps, from nearly rank one to noise, with an offset."""
    height, width = request.param
    weights = rng.random((200, 1, 1)) ** np.arange(width)
    mixed = rng.standard_normal((200, height, width)) * weights @ rng.normal(size=(width, width))
    return mixed + rng.standard_normal((200, 1, 1))


def centered(F):
    return F - F.mean(axis=(-2, -1), keepdims=True)


def size(F):
    return norm(F, axis=(-2, -1))


def test_the_gram_product_is_the_fourth_singular_moment(F):
    energies = np.linalg.svdvals(centered(F)) ** 2
    q = (energies**2).sum(-1) / energies.sum(-1) ** 2
    n = min(F.shape[1:])
    for centering in ("shifted", "paper"):
        np.testing.assert_allclose(concentration(F, centering=centering), q, atol=ROUNDING, rtol=0)
    np.testing.assert_allclose(gate(F), 0.5 + (n * q - 1) / (2 * n - 2), atol=ROUNDING, rtol=0)


@pytest.mark.parametrize("rank", [1, 2, 5])
def test_proposition_1_participation_is_at_most_the_rank(rng, rank):
    columns = rng.standard_normal((50, 8, rank))
    left = np.linalg.qr(columns - columns.mean(1, keepdims=True)).Q
    right = np.linalg.qr(rng.standard_normal((50, 8, rank))).Q
    uneven = left * rng.uniform(0.1, 1, (50, 1, rank)) @ right.mT
    assert ((participation(uneven) >= 1) & (participation(uneven) <= rank + ROUNDING)).all()
    assert ((gate(uneven) >= 0.5) & (gate(uneven) <= 1)).all()
    np.testing.assert_allclose(participation(left @ right.mT), rank, rtol=ROUNDING)


def test_proposition_1_control_the_rank_is_that_of_the_centered_map(rng):
    rank_one = rng.random((50, 8, 1)) * rng.random((50, 1, 8))
    assert (participation(rank_one) > 1.01).all()


def test_proposition_2_gain_and_offset(F, rng):
    a = rng.choice([-1, 1], (200, 1, 1)) * rng.uniform(0.3, 7, (200, 1, 1))
    b = rng.uniform(-3, 3, (200, 1, 1))
    np.testing.assert_allclose(gate(a * F + b), gate(F), atol=ROUNDING, rtol=0)
    expected = a * apply_gate(F) + b * gate(F)[:, None, None]
    np.testing.assert_allclose(apply_gate(a * F + b), expected, atol=1e-11)


def test_proposition_2_control_without_centering_or_with_uneven_light(F):
    assert abs(gate(F + 2, centering="none") - gate(F, centering="none")).max() > 0.1
    assert abs(gate(F + np.linspace(0, 4, F.shape[-1])) - gate(F)).max() > 0.1


def test_proposition_3_rows_and_columns_may_be_permuted(F, rng):
    rows, columns = rng.permutation(F.shape[1]), rng.permutation(F.shape[2])
    permuted = F[:, rows][:, :, columns]
    np.testing.assert_allclose(gate(permuted), gate(F), atol=ROUNDING, rtol=0)
    np.testing.assert_allclose(apply_gate(permuted), apply_gate(F)[:, rows][:, :, columns])
    moved = size(apply_gate(permuted) - apply_gate(F))
    np.testing.assert_allclose(moved, gate(F) * size(permuted - F), atol=1e-12)


def test_proposition_3_control_single_pixels_may_not(F, rng):
    shuffled = rng.permuted(F.reshape(200, -1), axis=1).reshape(F.shape)
    assert abs(gate(shuffled) - gate(F)).max() > 0.1


def test_lemma_1_and_that_its_constant_cannot_shrink(F, rng):
    other = F + 10 ** rng.uniform(-3, 1, (200, 1, 1)) * rng.standard_normal(F.shape)
    apart = size(F / size(F)[:, None, None] - other / size(other)[:, None, None])
    relative = size(F - other) / (size(F) + size(other))
    assert (apart <= 2 * relative + ROUNDING).all()
    assert (apart > 1.99 * relative).any()


def test_proposition_4_the_bound_holds(F, rng):
    scale = 10 ** rng.uniform(-4, 1, (200, 1, 1)) * size(centered(F))[:, None, None]
    n = min(F.shape[1:])
    for direction in (rng.standard_normal(F.shape), gate_gradient(F)):
        disturbed = F + scale * direction / size(direction)[:, None, None]
        bound = disturbance_bound(F, disturbed)
        relative = size(centered(disturbed - F)) / (size(centered(F)) + size(centered(disturbed)))
        np.testing.assert_allclose(bound, np.minimum(0.5, 4 * n / (n - 1) * relative), rtol=1e-9)
        assert (abs(gate(disturbed) - gate(F)) <= bound + ROUNDING).all()


def test_proposition_4_control_a_tenth_of_the_bound_does_not(F):
    disturbed = F + 1e-3 * gate_gradient(F)
    assert (abs(gate(disturbed) - gate(F)) > disturbance_bound(F, disturbed) / 10).any()


@pytest.mark.parametrize("c", [0.0, 1.0, -2.5])
def test_proposition_5_two_paths_to_a_constant_have_different_limits(rng, c):
    n = rng.integers(3, 12)
    rank_one, rank_two = np.zeros((2, n, n))
    rank_one[0, :2] = rank_two[[0, 1], [0, 1]] = 1, -1
    t = 2.0 ** -np.arange(0, 48, 4)[:, None, None]
    np.testing.assert_allclose(concentration(c + t * rank_one), 1, rtol=ROUNDING)
    np.testing.assert_allclose(concentration(c + t * rank_two), 0.5, rtol=ROUNDING)
    jump = abs(apply_gate(c + t[-1] * rank_one) - apply_gate(np.full((n, n), c))).max()
    assert jump == pytest.approx(abs(c) / 2, abs=1e-12)

    # Control: at a map with contrast, the same two paths meet.
    F = rng.standard_normal((n, n))
    assert gate(F + t[-1] * rank_one) == pytest.approx(gate(F + t[-1] * rank_two), abs=1e-12)


@pytest.mark.parametrize("centering", ["shifted", "paper", "none"])
def test_the_gradient_matches_central_differences(F, rng, centering):
    V = rng.standard_normal(F.shape) * size(centered(F))[:, None, None]
    above, below = (gate(F + h * V, centering=centering) for h in (1e-6, -1e-6))
    slope = (gate_gradient(F, centering=centering) * V).sum(axis=(1, 2))
    assert abs(slope).max() > 0.1
    np.testing.assert_allclose(slope, (above - below) / 2e-6, atol=1e-7)


def test_difference_energy_of_a_ramp():
    # Two rows of 0, 1, 2: four unit steps, and a centered energy of four.
    assert difference_energy([[0, 1, 2], [0, 1, 2]]) == 1
