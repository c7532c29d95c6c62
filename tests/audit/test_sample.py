import numpy as np
import pytest

from specgate.sources import sample
from specgate.sources.collection import Collection

MAPS = np.random.default_rng(0).normal(size=(40, 4, 4))


@pytest.fixture
def drawn(gather):
    def run(paths, size=None, crop=256, seed=0):
        return Collection(gather(lambda writer: sample.draw(paths, writer, size, crop, seed)))

    return run


def test_few_maps_are_all_taken_but_for_the_flat(store, drawn):
    index = drawn(store(maps=[MAPS[0], np.ones((4, 4)), MAPS[1]])).index
    assert index["origin"].values.tolist() == [0, 2]
    assert "Every usable map" in index.attrs["notes"]


def test_a_sample_follows_its_seed_and_covers_small_layers(store, drawn):
    paths = store(large=MAPS, small=MAPS[:3])
    first, again, other = (drawn(paths, 6, seed=seed).index for seed in (1, 1, 2))
    assert first.equals(again)
    assert first["origin"].values.tolist() != other["origin"].values.tolist()
    assert np.bincount(first["layer"]).tolist() == [3, 3]
    assert "a sample of 6 maps (--sample), drawn with seed 1 from 43" in first.attrs["notes"]


def test_the_default_size_follows_the_pixels(store, drawn, monkeypatch):
    monkeypatch.setattr(sample, "DEFAULT_PIXELS", 100)
    assert drawn(store(maps=MAPS)).batch_count == 100 // 16
    assert drawn(store(maps=MAPS), 9).batch_count == 9


def test_a_large_map_gives_crops_that_are_not_flat(store, drawn):
    large = np.zeros((20, 50))
    large[:, 24:] = np.random.default_rng(0).normal(size=(20, 26))
    crops = drawn(store(maps=[large]), 5, crop=8)
    corners = list(zip(crops.index["top"].values, crops.index["left"].values, strict=True))
    assert len(set(corners)) == 5
    for batch, (top, left) in enumerate(corners):
        assert left >= 24
        assert np.array_equal(crops.maps(batch)[0], large[top : top + 8, left : left + 8])
    assert "5 of them crops of at most 8×8" in crops.index.attrs["notes"]
