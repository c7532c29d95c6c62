import ml_dtypes
import numpy as np
import pytest

from exact import exact_gate
from specgate import difference_energy, disturbance_bound, gate, gate_gradient
from specgate.spectral import gram

SHAPES = [(2, 2), (2, 9), (7, 3), (12, 12)]
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.longdouble]
INTEGERS = [np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64, np.uint64]


@pytest.fixture(params=["whole", "in tiles"])
def route(request, monkeypatch):
    if request.param == "in tiles":
        monkeypatch.setattr(gram, "TILE", 3)


def assert_exact(F):
    assert gate(F) == pytest.approx(exact_gate(F), abs=1e-13, rel=0)
    uncentered = exact_gate(F, centered=False)
    assert gate(F, centering="none") == pytest.approx(uncentered, abs=1e-13, rel=0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("scale", [5e-324, 1e-320, 1e-300, 1e-80, 1e-60, 1, 1e60, 1e150, 4e307])
def test_any_scale_and_offset(route, shape, scale):
    F = np.random.default_rng(1).uniform(-3, 3, shape)
    assert_exact(scale * F)
    for k in (3, 10, 13, 15, 16, 17):
        assert_exact(scale * (1 + 10.0**-k * F))


def test_a_range_wider_than_the_largest_float(route):
    assert_exact(np.random.default_rng(2).uniform(-1, 1, (5, 6)) * np.finfo(float).max)


def test_an_outlier_in_the_first_pixel(route):
    F = np.random.default_rng(3).standard_normal((24, 24))
    for outlier in (30, 1e8, 1e200):
        F[0, 0] = outlier
        assert_exact(F)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_at_the_ends_of_their_range(route, dtype):
    rng, limits = np.random.default_rng(4), np.iinfo(dtype)
    for low, high in [(limits.min, limits.max), (limits.max - 3, limits.max), (limits.min, 3)]:
        assert_exact(rng.integers(low, high, (6, 5), dtype, endpoint=True))
    assert_exact(rng.integers(limits.min, limits.min + 3, (6, 5), dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_contrast_in_the_last_digit_of_any_float(route, dtype):
    steps = np.random.default_rng(5).integers(0, 4, (6, 7)).astype(dtype)
    assert_exact(dtype(1) + ml_dtypes.finfo(dtype).eps * steps)


def test_booleans(route):
    assert_exact(np.random.default_rng(6).random((8, 5)) < 0.4)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS + [bool])
def test_every_flat_map_has_gate_one_half(route, dtype):
    levels = np.arange(0, 256, 5) / (255 if dtype in FLOATS else 2)
    assert (gate(np.broadcast_to(levels.astype(dtype)[:, None, None], (52, 7, 9))) == 0.5).all()


def test_the_papers_centering_fails_on_flat_and_faint_maps():
    flat = np.broadcast_to(np.arange(1, 256)[:, None, None] / 255, (255, 32, 32))
    assert (gate(flat, centering="paper") > 0.99).sum() == 193
    faint = 1 + 1e-15 * np.random.default_rng(7).standard_normal((8, 32, 32))
    assert abs(gate(faint, centering="paper") - [exact_gate(F) for F in faint]).max() > 1e-5


@pytest.mark.parametrize("power", [-1000, -300, 300, 1000])
def test_companions_survive_extreme_scales(power):
    F, noise = np.random.default_rng(8).standard_normal((2, 5, 6))
    disturbed, scale = F + 0.01 * noise, 2.0**power
    assert difference_energy(scale * F) == pytest.approx(difference_energy(F), rel=1e-13)
    assert gate(scale * F, centering="paper") == pytest.approx(gate(F), rel=1e-13)
    bound = disturbance_bound(F, disturbed)
    assert disturbance_bound(scale * F, scale * disturbed) == pytest.approx(bound, rel=1e-12)
    assert disturbance_bound(scale * F, F) == 0.5
    np.testing.assert_allclose(gate_gradient(scale * F) * scale, gate_gradient(F), atol=1e-14)
