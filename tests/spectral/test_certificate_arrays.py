"""Batches, labels, dtypes, scales and refusals of the certificate and the search."""

from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import xarray as xr

from specgate import certified_interval, gate, worst_disturbance
from specgate.spectral import batching

both = pytest.mark.parametrize("function", [certified_interval, worst_disturbance])


@pytest.fixture
def batch():
    F = np.random.default_rng(0).standard_normal((2, 3, 5, 7))
    F.flags.writeable = False
    return F


def exact_relative_energy(E, F):
    """(‖E‖ / ‖Z‖)² as a fraction."""
    E, F = ([Fraction(*x.as_integer_ratio()) for x in a.astype(np.longdouble).flat] for a in (E, F))
    mean = sum(F) / len(F)
    return sum(e**2 for e in E) / sum((f - mean) ** 2 for f in F)


@both
@pytest.mark.parametrize("shape", [(2, 3), (7, 5), (32, 32)], ids=str)
def test_a_map_gives_the_same_bits_in_any_batch(function, shape, monkeypatch):
    rng = np.random.default_rng(1)
    F, rho = rng.standard_normal((19, *shape)), rng.random(19) ** 2
    F[3], rho[5] = 7, 0
    whole = np.array(function(F, rho, threads=1))
    for part in (0, 18, slice(2, 13), slice(None, None, -1)):
        assert np.array(function(F[part], rho[part])).tobytes() == whole[:, part].tobytes()
    monkeypatch.setattr(batching, "BLOCK_PIXELS", 10 * F[0].size)
    monkeypatch.setattr(batching, "BLOCKS_WORTH_A_THREAD", 1)
    assert np.array(function(np.asfortranarray(F), rho, threads=2)).tobytes() == whole.tobytes()


@both
def test_rho_broadcasts_against_the_leading_axes(function, batch):
    rho = np.array([0.1, 0.3])
    result = np.array(function(batch, rho[:, None, None]))
    assert result.shape[:4] == (2, 2, 2, 3)
    np.testing.assert_array_equal(result[:, 1], function(batch, 0.3))
    np.testing.assert_array_equal(result[:, :, 1, 2], function(batch[1, 2], rho))


@both
def test_dataarrays_keep_their_labels_and_broadcast_by_name(function, batch):
    F = xr.DataArray(batch, dims=("image", "channel", "y", "x"), coords={"image": ["a", "b"]})
    rho = xr.DataArray([0.1, 0.3], coords={"rho": [0.1, 0.3]})
    expected = function(batch[:, :, None], rho.values)
    for labelled, plain in zip(function(F, rho), expected, strict=True):
        assert labelled.dims == ("image", "channel", "rho", "y", "x")[: plain.ndim]
        np.testing.assert_array_equal(labelled.sel(image="b", rho=0.1), plain[1, :, 0])
    assert function(F, 0.1)[0].equals(function(F, rho)[0].sel(rho=0.1, drop=True))
    by_image = xr.DataArray([0.1, 0.3], coords={"image": ["a", "b"]})
    np.testing.assert_array_equal(function(F, by_image)[0][1], expected[0][1, :, 1])


@both
@pytest.mark.parametrize("rho", [0, 0.1, 2])
def test_a_bad_pixel_spoils_only_its_own_map(function, batch, rho):
    expected, F = np.array(function(batch, rho)), batch.copy()
    F[0, 1, 2, 3], F[1, 0, 0, 0], F[1, 2] = np.nan, np.inf, -np.inf
    expected[:, [0, 1, 1], [1, 0, 2]] = np.nan
    np.testing.assert_array_equal(function(F, rho), expected)


@both
def test_an_empty_batch(function):
    assert function(np.empty((0, 3, 4, 4)), 0.1)[0].shape[:2] == (0, 3)


@both
def test_refusals_name_the_cause(function, batch):
    for rho, named in [(-0.1, "-0.1"), (np.nan, "nan"), ([0.1, 0.2, -np.inf], "-inf")]:
        with pytest.raises(ValueError, match=f"rho must be zero or positive, not {named}"):
            function(batch, rho)
    for rho in (0.1j, "0.1", None):
        with pytest.raises(TypeError, match="rho must hold real numbers"):
            function(batch, rho)
    with pytest.raises(ValueError, match=r"rho of shape \(2,\) does not broadcast"):
        function(batch, [0.1, 0.2])
    with pytest.raises(ValueError, match=r"at least 2; got shape \(1, 5\)"):
        function(np.ones((1, 5)), 0.1)


def test_a_flat_map_allows_no_disturbance():
    flat, rho = np.full((3, 4), 0.1), [0, 0.1, 1, 50, np.inf]
    assert (np.array(certified_interval(flat, rho)) == 0.5).all()
    assert not np.any(worst_disturbance(flat, rho))


def test_an_unlimited_disturbance(batch):
    assert certified_interval(batch[0, 0], np.inf) == (0.5, 1)
    attained = gate(batch[0, 0] + np.array(worst_disturbance(batch[0, 0], np.inf)))
    np.testing.assert_allclose(attained, [0.5, 1], atol=1e-9, rtol=0)


@pytest.mark.parametrize("dtype", [bool, "u1", "i8", "f2", ml_dtypes.bfloat16, "f4", "g"])
def test_any_real_dtype(dtype):
    F = np.random.default_rng(2).integers(0, 4, (4, 5)).astype(dtype)
    for function in (certified_interval, worst_disturbance):
        result = np.array(function(F, 0.1))
        assert result.dtype == np.float64
        np.testing.assert_allclose(result, function(F.astype(float), 0.1), atol=1e-7, rtol=0)


@pytest.mark.parametrize("power", [-1000, -300, 300, 1000])
def test_any_scale(batch, power):
    F, scaled = batch[0], np.ldexp(batch[0], power)
    interval = certified_interval(F, 0.1)
    np.testing.assert_allclose(certified_interval(scaled, 0.1), interval, atol=1e-9, rtol=0)
    E = np.ldexp(worst_disturbance(scaled, 0.1), -power)
    np.testing.assert_allclose(E, worst_disturbance(F, 0.1), atol=1e-7, rtol=0)


@pytest.mark.parametrize(
    ("offset", "gain"), [(1, 2e-15), (1e6, 1e-6), (0, 1e-322), (0, np.finfo(float).max)]
)
def test_rounding_the_disturbed_map_never_overspends(offset, gain):
    F = offset + gain * np.random.default_rng(3).uniform(-1, 1, (4, 5))
    rho = np.array([0.05, 0.3, 0.9])
    low, high = certified_interval(F, rho)
    for E in worst_disturbance(F, rho):
        assert ((low <= gate(F + E)) & (gate(F + E) <= high)).all()
        assert E[-1].any()
        for one, limit in zip(E, rho, strict=True):
            assert exact_relative_energy(one, F) <= Fraction(limit) ** 2
            assert exact_relative_energy((F + one) - F, F) <= Fraction(limit) ** 2
