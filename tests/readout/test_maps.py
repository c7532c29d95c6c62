"""What the readouts see of a map, with its rows as stimuli and its columns as features."""

import numpy as np
import pytest

from specgate.readout import compare

SIZE = 32


def edge(rng):
    """Its singular values fall steadily through the level of rounding."""
    y, x = np.mgrid[-1 : 1 : 2 / SIZE, -1 : 1 : 2 / SIZE]
    angle, shift = rng.uniform(np.pi / 6, np.pi / 3), rng.uniform(-0.35, 0.35)
    return np.tanh((x * np.cos(angle) + y * np.sin(angle) - shift) / rng.uniform(0.04, 0.4))


def low_rank(rng):
    return rng.standard_normal((SIZE, 3)) @ rng.standard_normal((3, SIZE))


def noise(rng):
    return rng.standard_normal((SIZE, SIZE))


def orthogonal(rng):
    return np.linalg.qr(noise(rng)).Q


# The transformation; whether a ridge readout sees it; whether CCA does, if the rank is not full.
TRANSFORMATIONS = {
    "offset": (lambda F, rng: F + 0.7, False, False),
    "column permutation": (lambda F, rng: rng.permutation(F, axis=1), False, False),
    "gain": (lambda F, rng: 1.7 * F, True, False),
    "row permutation": (lambda F, rng: rng.permutation(F), True, True),
    "transpose": (lambda F, rng: F.T, True, True),
    "orthogonal": (lambda F, rng: F @ orthogonal(rng), False, False),
    "invertible": (lambda F, rng: F @ (orthogonal(rng) * rng.uniform(0.3, 3, SIZE)), True, False),
}


@pytest.mark.parametrize("name", TRANSFORMATIONS)
@pytest.mark.parametrize("family", [low_rank, noise, edge])
def test_a_ridge_readout_sees_all_but_offsets_and_rotations(rng, family, name):
    transform, seen, _ = TRANSFORMATIONS[name]
    for F in (family(rng) for _ in range(5)):
        result = compare(F, transform(F, rng))
        assert (result.distinguishable, result.ill_determined) == (seen, False)


@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_cca_sees_only_what_moves_the_stimuli(rng, name):
    transform, _, seen = TRANSFORMATIONS[name]
    for family, expected in [(low_rank, (seen, False, False)), (noise, (False, True, False))]:
        F = family(rng)
        result = compare(F, transform(F, rng), b=0)
        assert (result.distinguishable, result.vacuous, result.ill_determined) == expected


@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_without_a_spectral_gap_cca_is_never_confidently_wrong(rng, name):
    transform, _, seen = TRANSFORMATIONS[name]
    results = [compare(F, transform(F, rng), b=0) for F in (edge(rng) for _ in range(20))]
    confident = [result for result in results if not result.ill_determined]
    assert len(confident) < len(results) / 2
    assert all(result.distinguishable == (seen and not result.vacuous) for result in confident)
