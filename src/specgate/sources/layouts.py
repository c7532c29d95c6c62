"""A stored array as maps, by a layout such as NCHW that names its axes."""

from collections.abc import Iterator
from math import prod

import numpy as np

from specgate.errors import UserError
from specgate.progress import progress
from specgate.sources.batch import Batch
from specgate.sources.formats.stored import StoredArray
from specgate.sources.limits import MAX_ARRAY_VALUES, MAX_MAPS, MAX_PIXELS

SLICE_VALUES = 2**22
USUAL = {2: ["HW"], 3: ["NHW", "HWC"], 4: ["NCHW", "NHWC"]}
SPATIAL_NAMES = [("y", "x"), ("height", "width"), ("lat", "lon"), ("latitude", "longitude")]


def layout_of(array: StoredArray, source: str, given: str | None) -> str:
    """The layout that is given, or else the one usual layout that the axes point to."""
    rank = len(array.shape)
    if given and len(given) == rank:
        return given
    if rank < 2 or 0 in array.shape:
        raise UserError(f"{source!r} has shape {array.shape}, and so holds no maps")
    if given and rank > 2:
        raise UserError(f"{source!r} has shape {array.shape}, which --layout {given} does not fit")
    if array.layout:
        return array.layout

    def sides(layout: str) -> tuple[int, ...]:
        return array.shape[layout.index("H") :][:2]

    usual = USUAL.get(rank, [])
    named = [u for u in usual if array.dims[u.index("H") :][:2] in SPATIAL_NAMES]
    possible = [u for u in usual if min(sides(u)) > 1]
    square = [u for u in possible if len(set(sides(u))) == 1]
    for choice in (usual, named, possible, square):
        if len(choice) == 1:
            return choice[0]
    raise UserError(
        f"{source!r} has shape {array.shape}; say which axes are a map's height and width "
        f"with --layout, such as {' or '.join(usual) or 'NCDHW'}"
    )


def check_size(array: StoredArray, source: str, layout: str) -> None:
    values, pixels = prod(array.shape), prod(array.shape[layout.index(axis)] for axis in "HW")
    if not values:
        raise UserError(f"{source!r} has shape {array.shape}, and so holds no maps")
    for count, limit, what in (
        (pixels, MAX_PIXELS, "pixels in a map"),
        (values // pixels, MAX_MAPS, "maps"),
        (values, MAX_ARRAY_VALUES, "values"),
    ):
        if count > limit:
            raise UserError(
                f"{source!r} has {count:,} {what}; the limit is {limit:,}, so save a part of it"
            )


def array_batches(array: StoredArray, source: str, layout: str) -> Iterator[Batch]:
    """The maps in the order of storage. C is the channel, and all other axes count as items."""
    others = {
        axis: size for axis, size in zip(layout, array.shape, strict=True) if axis not in "HW"
    }
    items = [axis for axis in others if axis != "C"]
    whole = layout[0] in "HW"  # then every slice would cut through the maps
    rows = array.shape[0] if whole else max(1, SLICE_VALUES // prod(array.shape[1:]))
    layer = array.name if array.name and others else "arrays"
    first, slices = 0, -(-array.shape[0] // rows)
    for part in progress(array.slices(rows), "reading an array", "slice", slices):
        maps = np.moveaxis(part, [layout.index("H"), layout.index("W")], [-2, -1])
        maps = maps.reshape(-1, *maps.shape[-2:])
        if maps.dtype.type.__module__ != "numpy":  # bfloat16 and the like, which .npz cannot hold
            maps = maps.astype(np.float32)
        labels = {}
        if others:
            position = np.unravel_index(first + np.arange(len(maps)), list(others.values()))
            along = dict(zip(others, position, strict=True))
            if "C" in others:
                labels["channel"] = along["C"]
            if items:
                labels["item"] = np.ravel_multi_index(
                    [along[axis] for axis in items], [others[axis] for axis in items]
                )
        yield Batch(maps, source, layer, labels)
        first += len(maps)
