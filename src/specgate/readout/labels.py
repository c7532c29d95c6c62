"""Rows are matched by position. Where both sides label them, the labels must agree."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any, TypeAlias

Column: TypeAlias = tuple[str, ...]  # a label for each stimulus
Columns: TypeAlias = Sequence[Column]  # such as the file names, and the categories


def labels_of(X: Any) -> Columns:
    """The index of a pandas object, or the coordinates along a DataArray's first dimension."""
    if hasattr(X, "label_columns"):
        return X.label_columns
    if hasattr(X, "coords") and X.dims:
        columns = [coord.values for coord in X.coords.values() if coord.dims == X.dims[:1]]
    elif hasattr(X, "iloc"):
        columns = [X.index.get_level_values(level) for level in range(X.index.nlevels)]
    else:
        columns = []
    return tuple(tuple(map(str, column)) for column in columns)


def axes_of(X: Any) -> tuple[str, ...]:
    """The names of the axes, or none if a library made them up."""
    names = tuple(map(str, X.dims)) if isinstance(getattr(X, "dims", None), tuple) else ()
    return () if names and re.fullmatch(r"(phony_)?dim_\d+", names[0]) else names


def stimulus_axis(X: Any, Y: Any) -> int:
    """Y's axis that has the name and the length of X's first, or else 0."""
    first, names = axes_of(X)[:1], axes_of(Y)
    if not first or first[0] not in names:
        return 0
    axis = names.index(first[0])
    return axis if len(Y.shape) != len(names) or Y.shape[axis] == X.shape[0] else 0


def stimuli_first(X: Any, Y: Any) -> Any:
    """Y, with the axis that X counts its stimuli along as its first."""
    if not (axis := stimulus_axis(X, Y)):
        return Y
    if not hasattr(Y, "transpose"):
        raise ValueError(
            f"the stimuli lie along {Y.dims[axis]!r}, but {Y.name} was factorized along "
            f"{Y.dims[0]!r}; transpose it first"
        )
    return Y.transpose(Y.dims[axis], ...)


def check_order(X: Any, Y: Any) -> None:
    if clash := order_clash(labels_of(X), labels_of(Y)):
        raise ValueError(
            f"X and Y list the stimuli in different orders ({clash}); sort both by their labels, "
            "or pass plain arrays to match the rows as they stand"
        )


def order_clash(first: Columns, second: Columns) -> str:
    """Where the labels show that the rows are in different orders, or nothing if they do not.

    >>> order_clash([("cat", "dog")], [("0", "1"), ("dog", "cat")])
    "row 0 is 'cat' in one and 'dog' in the other"
    """
    pairs = [
        (a, b)
        for a, b in product(first, second)
        if len(a) == len(b) and not (is_counter(a) and is_counter(b))
    ]
    # Names settle it: a table that was sorted by them keeps its old index, in a new order.
    named = [(a, b) for a, b in pairs if are_names(a) and are_names(b)]
    if any(a == b for a, b in named):
        return ""
    agreed = {a for a, b in pairs if a == b}
    suspects = [(a, b) for a, b in named if _shared_names_move(a, b)]
    suspects += [(a, b) for a, b in pairs if not agreed & {a, b} and sorted(a) == sorted(b)]
    if not suspects:
        return ""
    a, b = suspects[0]
    row = next(row for row in range(len(a)) if a[row] != b[row])
    return f"row {row} is {a[row]!r} in one and {b[row]!r} in the other"


def is_counter(column: Column) -> bool:
    """Whether it only numbers the rows, as a default index does."""
    return any(column == tuple(map(str, range(start, start + len(column)))) for start in (0, 1))


def are_names(column: Column) -> bool:
    """Whether each stimulus has a label of its own, which is more than a row's number."""
    distinct = set(column)
    numbers = set(map(str, range(len(column) + 1)))
    return len(distinct) == len(column) and not distinct <= numbers


def _shared_names_move(a: Column, b: Column) -> bool:
    """Also if some stimuli are missing from each side, so that the rest have shifted."""
    shared = set(a) & set(b)
    moved = any(one != other for one, other in zip(a, b, strict=True) if one in shared)
    return moved and 2 * len(shared) >= len(a)
