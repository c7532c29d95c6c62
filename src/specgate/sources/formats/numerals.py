"""The numbers in a table's cells, and how much their printing has rounded them."""

import re
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from specgate.readout.precision import map_error, number_format, relative_error

Cells: TypeAlias = NDArray[Any]  # of strings

_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_INTEGER = re.compile(r"[-+−]?\d+")
_MISSING = re.compile(r"|[-+]?(nan|inf|infinity)|<?n/?a>?|null|none|[-.?]|#\S+[!?]|#n/a", re.I)
# Such as 5%, $3 or True. They are refused, since taking them for labels would lose a feature.
_OTHER_VALUE = re.compile(r"\W*\d[\d.,\s]*\W*|true|false", re.I)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_integer(cell: str) -> bool:
    return bool(_INTEGER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_text(cell: str) -> bool:
    """Whether a cell is a name or a label, and not a value in any form."""
    return not (is_number(cell) or is_missing(cell) or _OTHER_VALUE.fullmatch(cell))


def may_group_thousands(cell: str, mark: str) -> bool:
    return bool(re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+", cell))


def printed_rounding(cells: Cells, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """How far each value may be from the number that was printed.

    Writers drop trailing zeros, so 0.5 among numbers with six decimals is as fine as they are.
    A column is taken to keep its most decimals or its most significant digits, whichever is
    coarser at the value. A column of whole numbers is exact.

    >>> cells = np.array([["0.5", "3"], ["12.347", "4"]], dtype="T")
    >>> printed_rounding(cells, cells.astype(float)).round(5)
    array([[0.0005, 0.    ],
           [0.0005, 0.    ]])
    """
    last_place, has_exponent = _last_places(cells)
    nonzero = values != 0
    first_place = np.floor(np.log10(abs(values), where=nonzero, out=np.full(values.shape, -np.inf)))
    digits = (first_place - last_place).max(axis=0)
    finest = np.where(nonzero, last_place, 300).min(axis=0)
    rounding = 10.0 ** np.maximum(finest, first_place - np.maximum(digits, 0)) / 2

    inexact = ((values != np.rint(values)) | (has_exponent & (last_place > 0))).any(axis=0)
    bits = _bits_before_printing(values[:, inexact], 10.0 ** last_place[:, inexact] / 2)
    features = values.shape[1]
    rounding += relative_error(bits, features) * abs(values)
    rounding += map_error(bits, features) * abs(values - np.median(values, axis=0))
    return np.where(inexact, rounding, 0.0)


def _last_places(cells: Cells) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The power of ten of each cell's last digit, and whether the cell has an exponent."""
    length, point = np.strings.str_len(cells), np.strings.find(cells, ".")
    letter = np.maximum(np.strings.find(cells, "e"), np.strings.find(cells, "E"))
    has_exponent = letter >= 0
    places = -np.where(point >= 0, np.where(has_exponent, letter, length) - point - 1, 0.0)
    places[has_exponent] += [int(cell.lower().partition("e")[2]) for cell in cells[has_exponent]]
    return np.minimum(places, 308), has_exponent


def _bits_before_printing(values: NDArray[np.float64], half_units: NDArray[np.float64]) -> int:
    """The precision of the narrowest format whose numbers would print as these.

    Eighteen digits of a float32 are still a float32. When digits are few, a narrow format fits by
    chance, but then its error is of the order of the printing's.
    """
    import ml_dtypes  # slow to import

    for dtype in (ml_dtypes.bfloat16, np.float16, np.float32):
        with np.errstate(over="ignore"):
            nearest = values.astype(dtype).astype(np.float64)
        if (abs(nearest - values) <= half_units + np.spacing(abs(values))).all():
            return number_format(np.dtype(dtype)).bits
    return number_format(values.dtype).bits
