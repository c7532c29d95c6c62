"""An audit's steps called one after another, without the workflow around them."""

from types import SimpleNamespace

import numpy as np
import pytest

from specgate.descriptors.builtin import BuiltIn
from specgate.descriptors.custom import Custom
from specgate.experiments.audit import responses, values
from specgate.experiments.audit.findings import summarize
from specgate.sources.collection import Batch, Collection, CollectionWriter
from specgate.sources.listing import list_sources
from specgate.sources.sample import draw
from specgate.sources.study import from_files
from specgate.store import write_dataset


@pytest.fixture
def gather(tmp_path_factory):
    """Call a step with a writer, and return the paths that it wrote."""

    def run(step):
        folder = tmp_path_factory.mktemp("collection")
        writer = CollectionWriter(paths := [folder / "maps.npz", folder / "maps.nc"])
        step(writer)
        writer.close({})
        return paths

    return run


@pytest.fixture
def store(gather):
    """Each array of maps as the source and layer of its keyword."""

    def run(**layers):
        batches = [Batch(np.asarray(maps), name, name, {}) for name, maps in layers.items()]
        return gather(lambda writer: list(map(writer.add, batches)))

    return run


@pytest.fixture
def collect(gather, tmp_path):
    """Read files as a study would."""

    def run(*sources, layout=None, patch=None):
        found = list_sources(sources, tmp_path / "results")
        stored = Collection(
            gather(lambda w: from_files(w, found.files, found.arrays, layout, patch))
        )
        maps = [F for batch in range(stored.batch_count) for F in stored.maps(batch).values]
        index = stored.index
        sources = index["source_name"].values[index["source"].values].tolist()
        return SimpleNamespace(maps=maps, index=index, sources=sources, notes=index.attrs["notes"])

    return run


@pytest.fixture
def findings_of(gather, store, tmp_path_factory):
    """The findings on maps, for built-in descriptors by name and for functions by keyword."""

    def run(maps, names=(), size=None, **functions):
        paths = store(**maps) if isinstance(maps, dict) else store(maps=maps)
        sampled = gather(lambda writer: draw(paths, writer, size, 256, 0))
        every, sample = Collection(paths), Collection(sampled)
        panels = [BuiltIn(list(names))] * bool(names) + [Custom(*f) for f in functions.items()]
        folder = tmp_path_factory.mktemp("measured")
        measured, responded = ([folder / f"{k}{i}.nc" for i in range(len(panels))] for k in "vr")
        for panel, first, second in zip(panels, measured, responded, strict=True):
            batches = list(map(sample.maps, range(sample.batch_count)))
            eps = responses.working_precision(panel, [batch.values[0] for batch in batches])
            parts = (values.run(every.maps(i), panel) for i in range(every.batch_count))
            write_dataset(first, parts, {})
            write_dataset(second, (responses.run(batch, panel, eps) for batch in batches), {})
        return summarize(paths, sampled, measured, responded)

    return run
