from types import SimpleNamespace

import numpy as np
import pytest

from specgate.sources.arrays import open_arrays
from specgate.sources.files import array_batches, check_size, layout_of
from specgate.sources.images import image_batches
from specgate.sources.listing import list_sources


@pytest.fixture
def collect(tmp_path):
    """Read files as a study would. Images come as (y, x, colour), with white at 1."""

    def run(*sources, layout=None):
        listing, notes, batches = list_sources(sources, tmp_path / "results"), [], []
        images = dict(listing.files)
        for label, name in listing.arrays:
            for array in open_arrays(f"{images.pop(label)}:{name}"):
                axes = layout_of(array, label, layout)
                check_size(array, label, axes)
                batches += array_batches(array, label, axes)
        for batch in image_batches(images, notes):
            white = 1 if batch.values.dtype.kind == "f" else np.iinfo(batch.values.dtype).max
            batches.append(batch._replace(values=batch.values / white))

        def labels(key):
            each = (np.broadcast_to(b.labels.get(key), len(b.values)) for b in batches)
            return [label for part in each for label in part.tolist()]

        return SimpleNamespace(
            maps=[values for batch in batches for values in batch.values],
            sources=[batch.source for batch in batches for _ in batch.values],
            items=labels("item"),
            channels=labels("channel"),
            notes=" ".join(notes),
        )

    return run
