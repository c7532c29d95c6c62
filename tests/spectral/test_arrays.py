import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import xarray as xr

import specgate
from specgate import apply_gate, concentration, disturbance_bound, gate, gate_gradient
from specgate.spectral import batching

FUNCTIONS = [
    gate,
    concentration,
    specgate.participation,
    apply_gate,
    gate_gradient,
    specgate.difference_energy,
    lambda F: gate(F, centering="paper"),
    lambda F: gate(F, centering="none"),
    lambda F: disturbance_bound(F, F + 0.01 * F**2),
]
every_function = pytest.mark.parametrize("function", FUNCTIONS)


@pytest.fixture
def batch():
    return np.random.default_rng(0).standard_normal((3, 4, 5, 7))


@every_function
def test_a_batch_equals_its_maps_and_is_left_alone(function, batch):
    batch.flags.writeable = False
    expected = [[function(F) for F in row] for row in batch]
    np.testing.assert_array_equal(function(batch), expected)


@every_function
def test_memory_layout_changes_nothing(function, batch):
    expected = function(batch)
    np.testing.assert_array_equal(function(np.asfortranarray(batch)), expected)
    np.testing.assert_array_equal(function(batch.astype(">f8")), expected)
    np.testing.assert_array_equal(function(batch.swapaxes(0, 1)), expected.swapaxes(0, 1))


@every_function
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_pixel_spoils_only_its_own_map(function, batch, bad):
    expected = function(batch)
    batch[1, 2, 3, 4] = batch[2, 0] = bad
    expected[1, 2] = expected[2, 0] = np.nan
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(function(batch), expected)


@every_function
def test_a_dataarray_keeps_its_labels(function, batch):
    dims = ("image", "channel", "y", "x")
    F = xr.DataArray(batch, dims=dims, coords={"image": list("abc"), "x": range(7)})
    result = function(F)
    assert result.dims == dims[: result.ndim]
    assert list(result.image.values) == list("abc")
    np.testing.assert_array_equal(result, function(batch))


@every_function
def test_an_empty_batch(function):
    assert function(np.empty((0, 3, 4, 4))).shape[:2] == (0, 3)


@every_function
def test_refusals_name_the_cause(function):
    with pytest.raises(TypeError, match="complex128"):
        function(np.ones((3, 3), complex))
    with pytest.raises(ValueError, match=r"at least 2; got shape \(4, 1, 5\)"):
        function(np.ones((4, 1, 5)))
    with pytest.raises(ValueError, match=r"got shape \(5,\)"):
        function(np.ones(5))


def test_wrong_options(batch):
    with pytest.raises(ValueError, match="centering must be one of"):
        gate(batch, centering="mean")
    with pytest.raises(ValueError, match="positive integers"):
        gate(batch, threads=0)
    with pytest.raises(ValueError, match="differ in size"):
        disturbance_bound(batch, batch.mT)


def test_masked_pixels_count_as_missing(batch):
    masked = np.ma.masked_array(batch)
    masked[0, 1, 2, 3] = np.ma.masked
    assert np.argwhere(np.isnan(gate(masked))).tolist() == [[0, 1]]


def test_flat_maps():
    flat, other = np.full((3, 3), 0.1), np.eye(3)
    for undefined in (concentration, specgate.participation, specgate.difference_energy):
        assert np.isnan(undefined(flat))
    assert not gate_gradient(flat).any()
    assert disturbance_bound(flat, [2 * flat, other]).tolist() == [0, 0.5]


@pytest.mark.parametrize(("given", "returned"), [("f2", "f2"), ("f4", "f4"), ("u1", "f8")])
def test_weighted_maps_keep_a_floating_dtype(given, returned):
    assert apply_gate(np.eye(3, dtype=given)).dtype == returned


def test_blocks_and_threads_do_not_change_a_bit(monkeypatch):
    F = np.random.default_rng(1).standard_normal((500, 9, 9))
    expected = gate(F, threads=1)
    monkeypatch.setattr(batching, "BLOCK_PIXELS", 7 * 81)
    np.testing.assert_array_equal(gate(F, threads=3), expected)


@pytest.mark.parametrize(("variable", "pools"), [("1", []), ("3", [2])])
def test_the_environment_sets_the_threads(monkeypatch, variable, pools):
    made, pool = [], batching.ThreadPoolExecutor
    monkeypatch.setattr(batching, "ThreadPoolExecutor", lambda n: made.append(n) or pool(n))
    monkeypatch.setenv("SPECGATE_THREADS", variable)
    gate(np.eye(32))
    gate(np.broadcast_to(np.eye(32), (2000, 32, 32)))
    assert made == pools


@pytest.mark.parametrize("shape", [(50, 400, 32, 32), (1, 1, 2100, 4000), (4, 3, 1024, 1024)])
def test_working_memory_stays_under_64_mb(tmp_path, shape):
    F = np.lib.format.open_memmap(tmp_path / "maps.npy", "w+", np.float32, shape)
    F[..., 0, ::3] = 1
    tracemalloc.start()
    gates = gate(F.swapaxes(0, 1), threads=64)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (gates > 0.9).all()
    assert peak < 64e6


def test_using_the_gate_loads_numpy_at_most():
    heavy = "{'scipy', 'xarray', 'torch', 'pydantic', 'matplotlib'}"
    program = f"import sys, specgate; specgate.gate; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
