import numpy as np
import pytest
from PIL import Image

from specgate.errors import UserError

RGB = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
NCHW = np.random.default_rng(0).normal(size=(2, 3, 4, 5)).astype(np.float32)


def test_colour_becomes_the_papers_grey(collect, tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    expected = RGB / 255 @ [0.2126, 0.7152, 0.0722]
    np.testing.assert_allclose(collect(tmp_path).maps, [expected], atol=1e-15)


def test_a_flat_colour_stays_flat(collect, tmp_path):
    Image.new("RGB", (13, 7), (11, 173, 97)).save(tmp_path / "a.png")
    assert np.ptp(collect(tmp_path).maps) == 0


def test_patches_keep_their_place_and_the_remainder_is_reported(collect, tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    Image.fromarray(RGB[:3]).save(tmp_path / "small.png")
    whole, found = collect(tmp_path).maps[0], collect(tmp_path, patch=4)
    assert np.array_equal(found.maps, [whole[:4, :4], whole[:4, 4:8]])
    assert found.index["left"].values.tolist() == [0, 4]
    assert "58 pixels out of 90" in found.notes
    assert "too small for a patch: 1" in found.notes
    with pytest.raises(UserError, match="lower --patch"):
        collect(tmp_path, patch=7)


def test_named_arrays_are_layers(collect, tmp_path):
    np.savez(tmp_path / "a.npz", early=NCHW, late=NCHW[:1], labels=np.arange(2))
    found = collect(tmp_path / "a.npz", layout="NCHW")
    assert found.index["layer_name"].values.tolist() == ["early", "late"]
    assert "skipped: 1" in found.notes
    assert collect(tmp_path / "a.npz:late", layout="NCHW").sources == ["a.npz:late"] * 3
