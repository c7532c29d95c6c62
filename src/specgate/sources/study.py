"""Collect a study's maps from a user's images and arrays."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from specgate.sources.arrays import open_arrays
from specgate.sources.collection import Batch, CollectionWriter
from specgate.sources.cutting import in_patches
from specgate.sources.images import image_batches
from specgate.sources.layouts import array_batches, check_size, layout_of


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
        for batch in in_patches(batches, patch, maps.notes):
            maps.add(batch)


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
