"""A study's maps on disk.

`NAME.npz` holds batches of maps of one size, in the dtype that they came in: an image is not
blown up to float64. `NAME.nc` is the index, which says where each map is from.
"""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from specgate.aliases import Maps
from specgate.sources.batch import Batch
from specgate.sources.index import IndexBuilder, in_parts
from specgate.sources.indexed import IndexedMaps
from specgate.store import open_dataset, write_dataset


class CollectionWriter(IndexBuilder):
    """Takes batches one at a time. `attrs` go into the index."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__()
        pixels, self._index_path = paths
        self.attrs: dict[str, Any] = {}
        self._archive = ZipFile(pixels, "w", compresslevel=1)
        self._digests: list[str] = []

    def add(self, batch: Batch) -> None:
        for part in in_parts(batch):
            self.enter(part)
            self._store(np.ascontiguousarray(part.values))

    def _store(self, values: Maps) -> None:
        # Deflating a photograph takes several times as long as decoding it, and saves little.
        self._archive.compression = ZIP_STORED if values.ndim == 4 else ZIP_DEFLATED
        # A member that is opened by name gets a fixed date.
        with self._archive.open(f"{len(self._digests)}.npy", "w", force_zip64=True) as member:
            np.save(member, values)
        self._digests.append(hashlib.sha256(values.data).hexdigest())

    def close(self, attrs: Mapping[str, Any]) -> None:
        self._archive.close()
        hashes = ("batches", self._digests, {"long_name": "hash of the pixels"})
        index = self.index().assign_coords(batch_sha256=hashes).assign_attrs(self.attrs)
        write_dataset(self._index_path, [index], attrs)


class Collection(IndexedMaps):
    """Reads what a `CollectionWriter` wrote."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._archive = ZipFile(paths[0])
        with open_dataset(paths[1]) as index:
            super().__init__(index.load(), self._read)

    def _read(self, batch: int) -> Maps:
        with self._archive.open(f"{batch}.npy") as member:
            return np.lib.format.read_array(member)
