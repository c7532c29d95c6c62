"""By how much each variable of a dataset moved."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from specgate.store import open_dataset

VALUES_AT_ONCE = 2**22
# A map's index shifts with the number of realizations or photographs, and these do not.
MAP_LABELS = ("family", "realization", "photo", "top", "left")


class Movement(NamedTuple):
    """One variable in two runs. Values are compared where their coordinates are the same."""

    variable: str
    old_shape: tuple[int, ...] | None  # None if only the other run has it
    new_shape: tuple[int, ...] | None
    compared: int = 0
    changed: int = 0
    largest_change: float | None = None  # among the values that are finite numbers in both
    mean_change: float | None = None  # likewise, and absolute


def movements(old_path: Path, new_path: Path) -> list[Movement]:
    """The variables that differ between two netCDF files, or two NumPy files."""
    with _opened(old_path) as old, _opened(new_path) as new:
        found = [_movement(old, new, str(name)) for name in {**old.variables, **new.variables}]
    return [one for one in found if one.changed or one.old_shape != one.new_shape]


def _opened(path: Path) -> xr.Dataset:
    if path.suffix == ".npy":
        return xr.DataArray(np.load(path, mmap_mode="r")).to_dataset(name="values")
    return open_dataset(path)


def _movement(old: xr.Dataset, new: xr.Dataset, name: str) -> Movement:
    a, b = old.variables.get(name), new.variables.get(name)
    found = Movement(name, None if a is None else a.shape, None if b is None else b.shape)
    if a is None or b is None or a.dims != b.dims:
        return found
    for dim in map(str, a.dims):
        ours, theirs = _labels(old, dim), _labels(new, dim)
        if dim == name or ours is None or theirs is None:
            if a.sizes[dim] != b.sizes[dim]:
                return found
        elif not np.array_equal(ours, theirs):
            _, in_old, in_new = np.intersect1d(ours, theirs, return_indices=True)
            a, b = a.isel({dim: in_old}), b.isel({dim: in_new})
    changed, largest, total, finite = 0, 0.0, 0.0, 0
    for x, y in zip(_parts(a), _parts(b), strict=True):
        changed += int(((x != y) & ((x == x) | (y == y))).sum())  # NaN is the same as NaN
        if x.dtype.kind in "iuf" and y.dtype.kind in "iuf":
            both = np.isfinite(x) & np.isfinite(y)
            # Larger less smaller: unsigned integers would wrap, and seeds are too long for floats.
            sizes = (np.maximum(x[both], y[both]) - np.minimum(x[both], y[both])).astype(float)
            largest = max(largest, float(sizes.max(initial=0)))
            total, finite = total + float(sizes.sum()), finite + sizes.size
    found = found._replace(compared=a.size, changed=changed)
    return found._replace(largest_change=largest, mean_change=total / finite) if finite else found


def _labels(dataset: xr.Dataset, dim: str) -> NDArray[Any] | None:
    """What tells the places along `dim` apart, if anything does."""
    names = [name for name in MAP_LABELS if name in dataset.coords] if dim == "map" else []
    if names:
        columns = (dataset[name].values.tolist() for name in names)
        labels = np.array([repr(row) for row in zip(*columns, strict=True)])
        if len(np.unique(labels)) == len(labels):
            return labels
    return (
        dataset[dim].values if dim in dataset.indexes and dataset.indexes[dim].is_unique else None
    )


def _parts(variable: xr.Variable) -> Iterator[NDArray[Any]]:
    if not variable.ndim:
        yield variable.values[None]
    elif variable.size:
        step = max(1, VALUES_AT_ONCE // math.prod(variable.shape[1:]))
        for start in range(0, len(variable), step):
            yield variable[start : start + step].values
