"""Collect a study's maps from a user's images and arrays."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from specgate.errors import UserError
from specgate.sources.arrays import open_arrays
from specgate.sources.batch import Batch
from specgate.sources.collection import CollectionWriter
from specgate.sources.cutting import in_patches
from specgate.sources.formats.stored import StoredArray
from specgate.sources.images import image_batches
from specgate.sources.layouts import SLICE_VALUES, array_batches, check_size, layout_of


def from_files(
    maps: CollectionWriter,
    files: Mapping[str, Path],
    arrays: Sequence[Sequence[str]],
    layout: str | None,
    patch: int | None,
    color: bool = False,
) -> None:
    for batch in file_batches(files, arrays, maps.notes, layout, patch, color):
        maps.add(batch)


def file_batches(
    files: Mapping[str, Path],
    arrays: Sequence[Sequence[str]],
    notes: list[str],
    layout: str | None = None,
    patch: int | None = None,
    color: bool = False,
) -> Iterator[Batch]:
    """`arrays` has the label of each array file, and a name in it or "". The rest are images."""
    images = {label: files[label] for label in files.keys() - {label for label, _ in arrays}}
    yield from in_patches(_arrays(files, arrays, layout, color, notes), patch, notes)
    yield from in_patches(image_batches(images, notes), patch, notes)


def _arrays(
    files: Mapping[str, Path],
    picks: Sequence[Sequence[str]],
    given: str | None,
    color: bool,
    notes: list[str],
) -> Iterator[Batch]:
    planned, readings, skipped = {}, [], 0
    for label, name in picks:  # every array is checked before any is read
        found = open_arrays(f"{files[label]}:{name}" if name else files[label])
        usable = [array for array in found if len(array.shape) > 1] or found[:1]
        skipped += len(found) - len(usable)
        for array in usable:
            source = f"{label}:{array.name}" if array.name else label
            layout = _colour_layout(array, source) if color else layout_of(array, source, given)
            check_size(array, source, layout)
            planned[source] = array, layout
            if layout != "HW":
                readings.append(f"{array.shape} as {layout}")
    if readings:
        notes.append(f"Shapes and layouts: {', '.join(list(dict.fromkeys(readings))[:10])}.")
    if skipped:
        notes.append(f"Arrays with only one axis, skipped: {skipped:,}.")
    for source, (array, layout) in planned.items():
        pictures = color and layout != "HW"
        yield from _pictures(array, source) if pictures else array_batches(array, source, layout)


def _colour_layout(array: StoredArray, source: str) -> str:
    if len(array.shape) == 2:
        return "HW"
    if len(array.shape) not in (3, 4) or array.shape[-1] not in (3, 4):
        raise UserError(f"in colour an array is HWC or NHWC, but {source!r} is {array.shape}")
    return "NHWC"[-len(array.shape) :]


def _pictures(array: StoredArray, source: str) -> Iterator[Batch]:
    """As floats, since an array keeps its values, where an image's would be scaled."""
    single = len(array.shape) == 3
    rows = array.shape[0] if single else max(1, SLICE_VALUES // int(np.prod(array.shape[1:])))
    for number, part in enumerate(array.slices(rows)):
        values = np.asarray(part[..., :3], np.float64)
        labels = {} if single else {"item": number * rows + np.arange(len(values))}
        yield Batch(values[None] if single else values, source, array.name or "arrays", labels)
