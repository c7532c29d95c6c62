"""The scores against published implementations and against their definitions."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.linalg import norm

from specgate import readout
from specgate.readout import Representation, representation

PEERS = json.loads(Path(__file__).with_name("peer_values.json").read_text())
SCALE_FREE = ["cka", "cka_unbiased", "cca", "mean_squared_cca", "ensd", "nbs"]
SCORES = [*SCALE_FREE, "gulp", "procrustes", "bures"]


@pytest.mark.parametrize("wrap", [np.asarray, Representation])
@pytest.mark.parametrize("case", PEERS["cases"], ids=lambda case: f"seed {case['seed']}")
def test_the_scores_match_the_published_implementations(case, wrap):
    rng = np.random.default_rng(case["seed"])
    X = rng.standard_normal((case["M"], case["dx"]))
    A = rng.standard_normal((case["dx"], case["dy"])) / np.sqrt(case["dx"])
    X, Y = wrap(X), wrap(X @ A + 0.5 * rng.standard_normal((case["M"], case["dy"])))
    ours = {name: getattr(readout, name)(X, Y) for name in [*SCALE_FREE, "procrustes"]}
    ours["gulp_squared_at_0.01"] = readout.gulp(X, Y, 0.01) ** 2
    ours["gap_at_a1_b0.01"] = readout.compare(X, Y, 1, 0.01).gap
    assert ours == pytest.approx(case["values"], rel=1e-9)


@pytest.mark.parametrize("wrap", [np.asarray, Representation])
@pytest.mark.parametrize("widths", [(3, 5), (30, 4), (4, 30), (25, 40)], ids=str)
def test_the_scores_match_their_definitions_on_gram_matrices(rng, widths, wrap):
    M = 15
    X, Y = (rng.standard_normal((M, d)) for d in widths)
    H = np.eye(M) - 1 / M
    A, B = H @ X @ X.T @ H, H @ Y @ Y.T @ H

    def root(gram):
        values, vectors = np.linalg.eigh(gram)
        return vectors * np.sqrt(np.where(values > 1e-9, values, 0)) @ vectors.T

    def hsic(K, L):
        K, L = K - np.diag(np.diag(K)), L - np.diag(np.diag(L))
        return (K * L).sum() + K.sum() * L.sum() / (M - 1) / (M - 2) - 2 * (K @ L).sum() / (M - 2)

    fidelity = np.trace(root(root(A) @ B @ root(A)))
    P, Q = (gram @ np.linalg.pinv(gram, rtol=1e-10) for gram in (A, B))
    expected = {
        "cka": (A * B).sum() / norm(A) / norm(B),
        "cka_unbiased": hsic(A, B) / np.sqrt(hsic(A, A) * hsic(B, B)),
        "cca": (P * Q).sum() / norm(P) / norm(Q),
        "mean_squared_cca": (P * Q).sum() / min(np.trace(P), np.trace(Q)),
        "ensd": (A * B).sum() * np.trace(A) * np.trace(B) / (norm(A) * norm(B)) ** 2,
        "gulp": norm(readout.kernel(X) - readout.kernel(Y)),
        "bures": np.sqrt(np.trace(A + B) - 2 * fidelity),
        "nbs": fidelity / np.sqrt(np.trace(A) * np.trace(B)),
    }
    ours = {name: getattr(readout, name)(wrap(X), wrap(Y)) for name in expected}
    assert ours == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", SCALE_FREE)
def test_scales_offsets_and_dtypes_leave_the_scores(rng, name):
    score = getattr(readout, name)
    X = rng.integers(-400, 400, (50, 6))
    Y = X[:, :4] + rng.integers(-400, 400, (50, 4))
    expected = pytest.approx(score(X, Y), rel=1e-12)
    assert score(X * 1e150, Y * 1e-150) == expected
    assert score(X * 1e305, Y * 1e-305) == expected
    assert score(X + 1e8, Y + 2**62) == expected
    assert score(X.astype(np.float16), Y.astype(np.float16)) == expected
    assert score(np.column_stack([X, np.full(50, 1e300)]), Y.reshape(50, 2, 2)) == expected
    assert score(X, Y[::-1]) != expected


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("shape", [(200, 60), (40, 90)], ids=str)
def test_procrustes_keeps_its_digits_near_zero(rng, rotation, shape, scale):
    d = shape[1]
    X = rng.standard_normal(shape) * np.logspace(0, -14, d) @ rotation(d)
    size = norm(X - X.mean(axis=0))
    Y = X @ rotation(d) * scale
    assert readout.procrustes(X * scale, Y) / scale < 1e-13 * size
    stretched = readout.procrustes(X * scale, Y * (1 + 1e-9)) / scale
    assert stretched == pytest.approx(1e-9 * size, rel=1e-4, abs=0)


def test_gulp_keeps_its_digits_near_zero(rng, rotation):
    X, noise = rng.standard_normal((2, 50, 5))
    assert readout.gulp(X, X @ rotation(5)) < 1e-13
    expected = norm(readout.kernel(X) - readout.kernel(X + 1e-9 * noise))
    assert readout.gulp(X, X + 1e-9 * noise) == pytest.approx(expected, rel=1e-4, abs=0)


def test_a_high_cka_can_hide_a_wide_gap(rng):
    X, Y = rng.standard_normal((2, 200, 5))
    X[:, 0] = Y[:, 0] = 1000 * X[:, 0]
    assert readout.cka(X, Y) > 0.99999
    assert readout.compare(X, Y).gap > 0.9


@pytest.mark.parametrize("name", SCORES)
def test_many_layers_are_factorized_once_each(rng, monkeypatch, name):
    score, layers = getattr(readout, name), [rng.standard_normal((30, d)) for d in (2, 3, 4)]
    expected = [[score(X, Y) for Y in layers[1:]] for X in layers]
    widths, factorize = [], representation.orthonormalize
    monkeypatch.setattr(
        representation, "orthonormalize", lambda A: widths.append(A.shape[1]) or factorize(A)
    )
    np.testing.assert_allclose(readout.pairwise(score, layers)[:, 1:], expected, atol=1e-12)
    assert widths == [2, 3, 4]


def test_unbiased_cka_says_when_it_is_undefined(rng):
    with pytest.raises(ValueError, match="at least 4, not 3"):
        readout.cka_unbiased(*rng.standard_normal((2, 3, 2)))
    with pytest.raises(ValueError, match="no structure in Y"):
        readout.cka_unbiased(rng.standard_normal((6, 2)), np.eye(6))
