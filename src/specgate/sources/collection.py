"""A study's maps on disk. They may differ in size, and need not fit in memory.

`NAME.npz` holds batches of maps of one size, in the dtype that they came in: an image is not
blown up to float64. `NAME.nc` is the index, which says where each map is from.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from specgate.aliases import Floats, Maps
from specgate.errors import UserError
from specgate.sources.limits import BATCH_PIXELS, MAX_MAPS
from specgate.store import open_dataset, write_dataset

GRAY_WEIGHTS = (0.2126, 0.7152, 0.0722)  # the paper's
ABSENT = -1
PLACES = {
    "item": "page of the image, or position along the array's other axes",
    "channel": "channel",
    "top": "first row of the patch or crop",
    "left": "first column of the patch or crop",
}
LONG_NAMES = PLACES | {
    "source": "position in source_name",
    "layer": "position in layer_name",
    "batch": "member of the .npz file that holds the map",
    "height": "rows",
    "width": "columns",
    "status": "0 usable, 1 flat, 2 thin, 3 not finite",
    "origin": "index of the map that this one was sampled from",
    "seed": "seed of the map's random transformations",
}


class Status(IntEnum):
    """Only usable maps are transformed and summarized. The others are counted."""

    USABLE = 0
    FLAT = 1
    THIN = 2  # one row or one column
    NOT_FINITE = 3


class Batch(NamedTuple):
    values: Maps  # (map, y, x), or (map, y, x, colour) for images
    source: str
    layer: str
    labels: Mapping[str, ArrayLike]  # keys of LONG_NAMES, with one integer or one for each map


def full_scale(dtype: np.dtype[Any]) -> float:
    """The value of white in an image."""
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def as_floats(values: Maps) -> Floats:
    """The maps of a batch. Images become grey, with white at 1."""
    if values.ndim == 3:
        return values.astype(np.float64)
    gray, plane = np.zeros(values.shape[:3]), np.empty(values.shape[:3])
    # A matrix product may round two pixels of one colour differently, and unflatten a flat image.
    for colour, weight in enumerate(GRAY_WEIGHTS if values.shape[3] == 3 else [1]):
        np.divide(values[..., colour], full_scale(values.dtype), out=plane, dtype=np.float64)
        gray += np.multiply(plane, weight, out=plane)
    return gray


def status_of(maps: Floats) -> NDArray[np.int8]:
    low, high = maps.min(axis=(1, 2)), maps.max(axis=(1, 2))
    thin = np.full(len(maps), min(maps.shape[1:]) < 2)
    return np.select(
        [~(np.isfinite(low) & np.isfinite(high)), thin, low == high],
        [Status.NOT_FINITE, Status.THIN, Status.FLAT],
    ).astype(np.int8)


class CollectionWriter:
    """Takes batches one at a time. `notes` are sentences for the report on how they were got."""

    def __init__(self, paths: Sequence[Path]) -> None:
        pixels, self._index = paths
        self.notes: list[str] = []
        self.attrs: dict[str, Any] = {}
        self.count = 0
        self._archive = ZipFile(pixels, "w", ZIP_DEFLATED, compresslevel=1)
        self._columns: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._sources: dict[str, int] = {}
        self._layers: dict[str, int] = {}
        self._digests: list[str] = []

    def add(self, batch: Batch) -> None:
        count, height, width = batch.values.shape[:3]
        if self.count + count > MAX_MAPS:
            raise UserError(f"the sources hold over {MAX_MAPS:,} maps, the limit; audit a part")
        labels = {
            **dict.fromkeys(PLACES, ABSENT),
            **batch.labels,
            "source": self._sources.setdefault(batch.source, len(self._sources)),
            "layer": self._layers.setdefault(batch.layer, len(self._layers)),
            "height": height,
            "width": width,
        }
        size = max(1, BATCH_PIXELS // (height * width))
        for start in range(0, count, size):
            cut = slice(start, start + size)
            part = {name: np.broadcast_to(label, count)[cut] for name, label in labels.items()}
            self._store(np.ascontiguousarray(batch.values[cut]), part)

    def _store(self, values: Maps, labels: dict[str, Any]) -> None:
        number = len(self._digests)
        # A member that is opened by name gets a fixed date.
        with self._archive.open(f"{number}.npy", "w", force_zip64=True) as member:
            np.save(member, values)
        self._digests.append(hashlib.sha256(values.data).hexdigest())
        self._columns["status"].append(status_of(as_floats(values)))
        for name, label in {**labels, "batch": np.full(len(values), number)}.items():
            self._columns[name].append(label.astype(np.int32))
        self.count += len(values)

    def close(self, attrs: Mapping[str, Any]) -> None:
        self._archive.close()
        notes = json.dumps(self.notes, ensure_ascii=False)
        index = xr.Dataset(
            {
                name: ("map", np.concatenate(parts), {"long_name": LONG_NAMES[name]})
                for name, parts in self._columns.items()
            },
            {
                "map": ("map", np.arange(self.count), {"long_name": "map index"}),
                "source_name": ("sources", list(self._sources), {"long_name": "file or array"}),
                "layer_name": ("layers", list(self._layers), {"long_name": "layer"}),
                "batch_sha256": ("batches", self._digests, {"long_name": "hash of the pixels"}),
            },
            {"title": "Index of a study's maps", "notes": notes, **self.attrs},
        )
        write_dataset(self._index, [index], attrs)

    def tally(self) -> NDArray[np.intp]:
        """How many maps have each status so far."""
        statuses = np.concatenate([np.empty(0, np.int8), *self._columns["status"]])
        return np.bincount(statuses, minlength=len(Status))


class Collection:
    """Reads what a `CollectionWriter` wrote, a batch at a time."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._archive = ZipFile(paths[0])
        with open_dataset(paths[1]) as index:
            self.index = index.load()
        self.batch_count = self.index.sizes["batches"]
        self.starts = np.searchsorted(self.index["batch"].values, range(self.batch_count + 1))

    def stored(self, batch: int) -> Maps:
        with self._archive.open(f"{batch}.npy") as member:
            return np.lib.format.read_array(member)

    def maps(self, batch: int) -> xr.DataArray:
        """A batch as (map, y, x) in float64, with each map's status, and its seed if it has one."""
        cut = slice(self.starts[batch], self.starts[batch + 1])
        known = self.index.variables
        labels = {name: known[name][cut] for name in ("map", "status", "seed") if name in known}
        return xr.DataArray(as_floats(self.stored(batch)), labels, ("map", "y", "x"))


def describe(index: xr.Dataset, position: int) -> str:
    """Where a map is from, in words."""
    at = {name: int(index[name].values[position]) for name in ("source", "layer", *PLACES)}
    parts = [str(index["source_name"].values[at["source"]])]
    parts += [f"item {at['item']}"] * (at["item"] != ABSENT)
    layer = str(index["layer_name"].values[at["layer"]])
    parts += [layer] * (index.sizes["layers"] > 1 and not parts[0].endswith(layer))
    parts += [f"channel {at['channel']}"] * (at["channel"] != ABSENT)
    parts += [f"from row {at['top']} and column {at['left']}"] * (at["top"] != ABSENT)
    return ", ".join(parts)
