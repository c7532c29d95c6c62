"""An audit's findings in words, for its page, its figures and the terminal.

A descriptor is *blind* to a transformation or *sees* it. The tables say invariant and sensitive.
"""

import json
import math
from collections import namedtuple
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr

from specgate.wording import counted, listed

ALIKE = 0.9  # rank correlation, of either sign
STATUS_WORDS = {
    "flat": "flat",
    "thin": "only one pixel high or wide",
    "not_finite": "with NaN or infinity",
}
CELL_KEYS = (
    *("transformation", "caveat", "verdict", "vacuous", "negligible", "maps", "failed_maps"),
    *("turned_flat", "share_moved", "median_effect", "largest_effect", "note", "failure"),
)
Cell = namedtuple("Cell", CELL_KEYS)  # type: ignore[misc]


def spoken(transformation: str, caveat: str = "") -> str:
    name = transformation.replace("row_column", "row/column").replace("_", " ")
    return f"{name} ({caveat})" if caveat else name


def count_of_maps(findings: xr.Dataset) -> str:
    counts = findings["count"].sum("layer").to_pandas()
    apart = [f"{counts[key]:,} {words}" for key, words in STATUS_WORDS.items() if counts[key]]
    total = int(findings["count"].sum())
    text = f"{counted(total, 'map')} from {counted(int(findings.attrs['sources']), 'source')}."
    return f"{text} Counted apart, and in no summary: {listed(apart)}." if apart else text


def notes(findings: xr.Dataset) -> list[str]:
    return json.loads(findings.attrs["notes"])


def cells(row: xr.Dataset) -> list[Any]:
    """One descriptor's row of the matrix."""
    columns = (row[key].values.tolist() for key in CELL_KEYS)
    return [Cell(*values) for values in zip(*columns, strict=True)]


def verdict(cell: Any) -> str:
    if cell.verdict == "invariant":
        return "vacuously blind" if cell.vacuous else "blind"
    if cell.verdict == "sensitive":
        return "sees negligibly" if cell.negligible else "sees"
    return "fails"


def effect(value: float) -> str:
    """In a cell of a figure."""
    if math.isnan(value):
        return "–"
    if value < 0.01:
        return "<.01" if value else "0"
    return ">999" if value > 999 else f"{float(f'{value:.2g}'):g}".removeprefix("0")


def number(value: float, digits: int = 3) -> str:
    rounded = float(f"{value:.{digits}g}")  # formatted again, so that 130 is not 1.3e+02
    return "–" if np.isnan(value) else f"{rounded:.{max(6, digits)}g}".replace("-", "−")


def both_values(first: float, second: float) -> str:
    """With enough digits to show how close they are.

    >>> both_values(0.712341, 0.712349), both_values(7.26, 5.97)
    ('0.71234 and 0.71235', '7.26 and 5.97')
    """
    digits = next((n for n in range(4, 13) if number(first, n) != number(second, n)), 4)
    return f"{number(first, digits)} and {number(second, digits)}"


def collision_values(findings: xr.Dataset, descriptor: int, pair: int) -> str:
    both = both_values(*findings["collision_value"].values[descriptor, pair])
    if findings["returns"].values[descriptor] != "vector":
        return both
    apart = number(findings["collision_change"].values[descriptor, pair], 2)
    return f"norms {both}; {apart} apart"


def case_name(findings: xr.Dataset, case: int) -> str:
    """A transformation, with its strength if it has several."""
    kinds = findings["kind"].values
    name = spoken(kinds[case])
    strength = findings["strength"].values[case]
    if strength == 1 and np.count_nonzero(kinds == kinds[case]) == 1:
        return name
    unit = findings["unit"].sel(transformation=kinds[case]).item()
    return f"{name} ({unit or 'strength'}: {number(strength)})"


def sentence(row: xr.Dataset) -> str:
    """What one descriptor ignores, what it sees best, and where it fails. It follows its name."""
    every = cells(row)

    def judged(words: str) -> list[Any]:
        return [cell for cell in every if verdict(cell) == words]

    if len(judged("fails")) == len(every):
        return f"fails: {every[0].failure.removesuffix('.')}."
    parts = []
    if blind := judged("blind"):
        parts.append(f"is blind to {_names(blind, caveats=True)}")
    if faint := judged("sees negligibly"):
        largest = number(max(cell.largest_effect for cell in faint), 2)
        parts.append(f"sees {_names(faint)} only negligibly (an effect of at most {largest})")
    if sized := [cell for cell in judged("sees") if not math.isnan(cell.median_effect)]:
        best = max(sized, key=lambda cell: (cell.median_effect, cell.largest_effect))
        size = number(best.median_effect, 2)
        parts.append(f"sees {spoken(best.transformation)} best (a median effect of {size})")
    elif seen := judged("sees"):
        parts.append(f"sees {_names(seen)}")
    reasons: dict[str, list[Any]] = {}
    for cell in judged("vacuously blind"):
        reasons.setdefault(cell.note.partition(";")[0], []).append(cell)
    parts += [f"is only vacuously blind to {_names(c)}, as {why}" for why, c in reasons.items()]
    parts += _failures(every, row["failures"].item())
    return "; ".join(part.removesuffix(".") for part in parts) + "."


def alike(findings: xr.Dataset) -> list[tuple[str, str, float]]:
    """The pairs of descriptors that rank the maps alike or in reverse, closest first."""
    names, matrix = findings["descriptor"].values, findings["rank_correlation"].values
    pairs = [(names[i], names[j], matrix[i, j]) for i, j in combinations(range(len(names)), 2)]
    return sorted((pair for pair in pairs if abs(pair[2]) >= ALIKE), key=lambda p: -abs(p[2]))


def rows(findings: xr.Dataset) -> dict[str, xr.Dataset]:
    names = findings["descriptor"].values.tolist()
    return {name: findings.isel(descriptor=position) for position, name in enumerate(names)}


def _failures(every: Sequence[Any], on_whole_maps: str) -> Iterator[str]:
    if failed := [cell for cell in every if cell.verdict == "fails"]:
        yield f"fails under {_names(failed)}: {failed[0].failure}"
    # What fails as it is counts under every transformation, and is told once.
    always = min(cell.failed_maps for cell in every) if on_whole_maps else 0
    if partly := [c for c in every if c.verdict != "fails" and c.failed_maps > always]:
        yield f"fails in some cases of {_names(partly)}: {partly[0].failure}"
    if on_whole_maps:
        yield f"fails on {on_whole_maps}"


def _names(some: Sequence[Any], caveats: bool = False) -> str:
    return listed([spoken(cell.transformation, cell.caveat if caveats else "") for cell in some])
