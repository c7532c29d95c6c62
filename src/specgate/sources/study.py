"""Collect a study's maps: from images and arrays, or from one of the paper's collections."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

import numpy as np

from specgate.errors import UserError
from specgate.sources.arrays import open_arrays
from specgate.sources.collection import PLACES, Batch, CollectionWriter
from specgate.sources.images import image_batches
from specgate.sources.layouts import array_batches, check_size, layout_of
from specgate.sources.limits import BATCH_PIXELS
from specgate.store import open_dataset


def from_files(
    maps: CollectionWriter,
    files: Mapping[str, Path],
    arrays: list[list[str]],
    layout: str | None,
    patch: int | None,
) -> None:
    """`arrays` has the label of each array file, and a name in it or "". The rest are images."""
    images = {label: files[label] for label in files.keys() - {label for label, _ in arrays}}
    for batches in (_arrays(files, arrays, layout, maps.notes), image_batches(images, maps.notes)):
        for batch in _patches(batches, patch, maps.notes) if patch else batches:
            maps.add(batch)


def from_collection(maps: CollectionWriter, collection: Path, patch: int | None) -> None:
    for batch in _patches(_stored(collection), patch, maps.notes) if patch else _stored(collection):
        maps.add(batch)


def _stored(collection: Path) -> Iterator[Batch]:
    with open_dataset(collection) as stored:
        names = stored["photo" if "photo" in stored.coords else "family"].values
        stop = 0
        for name, run in groupby(names):
            start, stop = stop, stop + len(list(run))
            size = max(1, BATCH_PIXELS // stored["maps"][0].size)
            for first in range(start, stop, size):
                part = stored.isel(map=slice(first, min(first + size, stop)))
                places = {key: part[key].values for key in PLACES if key in part.coords}
                if "realization" in part.coords:
                    places["item"] = part["realization"].values
                yield Batch(part["maps"].values, str(name), collection.stem, places)


def _arrays(
    files: Mapping[str, Path], picks: list[list[str]], given: str | None, notes: list[str]
) -> Iterator[Batch]:
    planned, readings, skipped = {}, [], 0
    for label, name in picks:  # every array is checked before any is read
        found = open_arrays(f"{files[label]}:{name}" if name else files[label])
        usable = [array for array in found if len(array.shape) > 1] or found[:1]
        skipped += len(found) - len(usable)
        for array in usable:
            source = f"{label}:{array.name}" if array.name else label
            layout = layout_of(array, source, given)
            check_size(array, source, layout)
            planned[source] = array, layout
            if layout != "HW":
                readings.append(f"{array.shape} as {layout}")
    if readings:
        notes.append(f"Shapes and layouts: {', '.join(list(dict.fromkeys(readings))[:10])}.")
    if skipped:
        notes.append(f"Arrays with only one axis, skipped: {skipped:,}.")
    for source, (array, layout) in planned.items():
        yield from array_batches(array, source, layout)


def _patches(batches: Iterable[Batch], side: int, notes: list[str]) -> Iterator[Batch]:
    """The whole patches of each map, in row-major order."""
    total = kept = too_small = 0
    for batch in batches:
        count, height, width = batch.values.shape[:3]
        grid = (count, height // side, width // side)
        patches, size = int(np.prod(grid)), max(1, BATCH_PIXELS // side**2)
        total += count * height * width
        kept += patches * side**2
        too_small += 0 if patches else count
        for first in range(0, patches, size):
            which, row, column = np.unravel_index(range(first, min(first + size, patches)), grid)
            corners = zip(which, side * row, side * column, strict=True)
            values = np.stack([batch.values[i, y : y + side, x : x + side] for i, y, x in corners])
            labels = {key: np.broadcast_to(at, count)[which] for key, at in batch.labels.items()}
            labels["top"] = labels.get("top", 0) + side * row
            labels["left"] = labels.get("left", 0) + side * column
            yield batch._replace(values=values, labels=labels)
    if total and not kept:
        raise UserError(f"every map is smaller than a patch of {side}×{side}; lower --patch")
    if total:
        notes.append(
            f"Patches of {side}×{side} leave a remainder of {total - kept:,} pixels out of "
            f"{total:,}, along the right and bottom edges."
            + (f" Maps too small for a patch: {too_small:,}." if too_small else "")
        )
