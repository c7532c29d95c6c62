"""An array in a file: described without loading it, and read whole or in slices."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from specgate.errors import UserError
from specgate.readout.representation import Representation

# The most values in one read: 4 GB in float64. A larger array can still be read in slices.
MAX_VALUES = 500_000_000

# Takes the first row and the one after the last.
RowReader: TypeAlias = Callable[[int, int], NDArray[Any]]


@dataclass(frozen=True, eq=False)
class StoredArray:
    """One array of a file.

    Attributes
    ----------
    path, name
        `name` is empty in a format that holds a single array.
    shape, dtype
        As stored, in native byte order.
    rounding : float or array of `shape`
        How far a value may be off beyond the error of its dtype, by the digits that were printed
        or the step that it was packed with.
    dims : tuple of str
        The names of the axes, if the format has them.
    labels : tuple of str
        The index of a table, one label a row, if it has one.
    notes : tuple of str
        What the reader decided, such as that a column is an index, for showing to the user.
    """

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    open_rows: Callable[[], AbstractContextManager[RowReader]] = field(repr=False)
    rounding: float | NDArray[np.float64] = field(default=0.0, repr=False)
    dims: tuple[str, ...] = ()
    labels: tuple[str, ...] = field(default=(), repr=False)
    notes: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        """`FILE:NAME`, as `open_array` takes it."""
        return f"{self.path}:{self.name}" if self.name else str(self.path)

    @property
    def is_real(self) -> bool:
        return self.dtype.kind == "f" or np.can_cast(self.dtype, np.float64)

    def read(self, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        """`array[start:stop]` in the stored dtype. Only those rows are held in memory."""
        rows = range(self._length())[start:stop]
        self._check_size(len(rows))
        with reading(self.path), self.open_rows() as read_rows:
            return read_rows(rows.start, rows.start + len(rows))

    def slices(self, rows: int) -> Iterator[NDArray[Any]]:
        """The array in order, `rows` rows at a time. A compressed one is unpacked only once."""
        if rows < 1:
            raise ValueError(f"a slice needs at least one row, not {rows}")
        length = self._length()
        self._check_size(min(rows, length))
        with reading(self.path), self.open_rows() as read_rows:
            for start in range(0, length, rows):
                yield read_rows(start, min(start + rows, length))

    def representation(self) -> Representation:
        """The array for `specgate.readout`, with tolerances that follow the stored precision."""
        values = self.read()
        try:
            return Representation(values, rounding=self.rounding, name=self.source)
        except ValueError as error:
            raise UserError(str(error)) from error

    def _length(self) -> int:
        if self.dtype.kind == "c":
            raise UserError(f"{self.source} is complex; save its real part or its magnitude")
        if not self.is_real:
            kind = "pickled objects, which are never loaded" if self.dtype.hasobject else self.dtype
            raise UserError(f"{self.source} holds {kind}; save a plain array of real numbers")
        if not self.shape:
            raise UserError(f"{self.source} is a single number; choose an array")
        return self.shape[0]

    def _check_size(self, rows: int) -> None:
        if (count := rows * prod(self.shape[1:])) > MAX_VALUES:
            raise UserError(
                f"{self.source} of shape {self.shape} needs {count:,} values in memory, over the "
                f"limit of {MAX_VALUES:,}; save a part of it, or pool its features"
            )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn what a format's library raises on a bad file into one line for the user."""
    try:
        yield
    except UserError:
        raise
    except PermissionError as error:
        raise UserError(f"{path} may not be read; check its permissions") from error
    except (OSError, EOFError, ValueError, RuntimeError, BadZipFile, zlib.error) as error:
        raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> UserError:
    detail = " ".join(str(cause).split())[:120]
    return UserError(
        f"{path} is cut off, damaged or not a {path.suffix.lower()} file ({detail}); "
        "save or copy it again, under the suffix of its format"
    )
