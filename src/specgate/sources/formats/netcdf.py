"""The data variables of a netCDF file, in all its groups. Coordinates are not among them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from specgate.sources.formats.stored import RowReader, StoredArray, damaged

_CLASSIC = (b"CDF\x01", b"CDF\x02")


def netcdf_arrays(path: Path) -> list[StoredArray]:
    with _variables(path) as variables:
        return [
            StoredArray(
                path,
                name,
                variable.shape,
                variable.dtype.newbyteorder("="),
                partial(_open_rows, path, name),
                rounding=_half_step(variable),
                dims=tuple(map(str, variable.dims)),
            )
            for name, variable in variables.items()
        ]


def _open_groups(path: Path) -> dict[str, xr.Dataset]:
    options: dict[str, Any] = {"decode_times": False, "decode_timedelta": False, "cache": False}
    with path.open("rb") as stream:
        if stream.read(4) not in _CLASSIC:
            return xr.open_groups(path, engine="netcdf4", **options)
    # The netCDF library reads a classic file that is cut off as if it went on with zeros. SciPy
    # raises, and then warns about its memory map when the exception is let go.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Cannot close a netcdf_file")
        with suppress(LookupError, TypeError, ValueError):
            return {"/": xr.open_dataset(path, engine="scipy", **options)}
    raise damaged(path, "it does not hold what its header lists")


@contextmanager
def _variables(path: Path) -> Iterator[dict[str, xr.Variable]]:
    groups = _open_groups(path)
    try:
        yield {
            f"{group}/{name}".lstrip("/"): array.variable
            for group, dataset in groups.items()
            for name, array in dataset.data_vars.items()
        }
    finally:
        for dataset in groups.values():
            dataset.close()


@contextmanager
def _open_rows(path: Path, name: str) -> Iterator[RowReader]:
    with _variables(path) as variables:
        variable = variables[name]
        native = variable.dtype.newbyteorder("=")
        yield lambda start, stop: variable[start:stop].values.astype(native, copy=False)


def _half_step(variable: xr.Variable) -> float:
    """The rounding of values that were packed into integers."""
    packed = np.dtype(variable.encoding.get("dtype", variable.dtype)).kind in "iu"
    return abs(float(variable.encoding.get("scale_factor", 0))) / 2 if packed else 0.0
