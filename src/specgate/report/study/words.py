"""A study's findings in words, for its page, its figures and the terminal."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr

ALIKE = 0.9  # rank correlation, of either sign
STATUS_WORDS = {
    "flat": "flat",
    "thin": "only one pixel high or wide",
    "not_finite": "with NaN or infinity",
}


def spoken(transformation: str) -> str:
    return transformation.replace("row_column", "row/column").replace("_", " ")


def census(findings: xr.Dataset) -> str:
    counts = findings["count"].sum("layer").to_pandas()
    apart = [f"{counts[key]:,} {words}" for key, words in STATUS_WORDS.items() if counts[key]]
    total = int(findings["count"].sum())
    text = f"{_counted(total, 'map')} from {_counted(findings.attrs['sources'], 'source')}."
    return f"{text} Counted apart, and in no summary: {_joined(apart)}." if apart else text


def notes(findings: xr.Dataset) -> list[str]:
    return json.loads(findings.attrs["notes"])


def cells(row: xr.Dataset) -> list[Any]:
    """One descriptor's row of the matrix, as named tuples whose `Index` is the transformation."""
    keys = ["verdict", "vacuous", "maps", "share_moved", "median_effect", "largest_effect", "note"]
    return list(row[keys].to_dataframe().itertuples())


def cell_text(cell: Any) -> str:
    if cell.verdict == "fails":
        return "fails"
    if cell.verdict == "invariant":
        return "(blind)" if cell.vacuous else "blind"
    if math.isnan(effect := cell.median_effect):
        return "sees"
    return "<.01" if effect < 0.01 else ">999" if effect > 999 else f"{float(f'{effect:.2g}'):g}"


def sentence(row: xr.Dataset) -> str:
    """What one descriptor ignores, what it sees best, and where it fails. It follows its name."""
    every = cells(row)
    failed = [cell for cell in every if cell.verdict == "fails"]
    if len(failed) == len(every):
        return f"fails: {failed[0].note}."
    blind = [cell for cell in every if cell.verdict == "invariant" and not cell.vacuous]
    seen = [cell for cell in every if cell.verdict == "sensitive"]
    parts = [f"is blind to {_names(blind)}"] if blind else []
    if seen and not math.isnan((best := max(seen, key=lambda c: c.median_effect)).median_effect):
        parts.append(f"moves most under {spoken(best.Index)} ({cell_text(best)}× its spread)")
    elif seen:
        parts.append(f"sees {_names(seen)}")
    for note in dict.fromkeys(cell.note for cell in every if cell.vacuous):
        vacuous = [cell for cell in every if cell.note == note]
        parts.append(f"is only vacuously blind to {_names(vacuous)}, as {note}")
    if failed:
        parts.append(f"fails under {_names(failed)}: {failed[0].note}")
    return "; ".join(parts) + "."


def alike(findings: xr.Dataset) -> list[tuple[str, str, float]]:
    """The pairs of descriptors that rank the maps alike or in reverse, closest first."""
    names, matrix = findings["descriptor"].values, findings["rank_correlation"].values
    pairs = [(names[i], names[j], matrix[i, j]) for i, j in combinations(range(len(names)), 2)]
    return sorted((pair for pair in pairs if abs(pair[2]) >= ALIKE), key=lambda p: -abs(p[2]))


def summary(findings: xr.Dataset) -> Iterator[str]:
    yield census(findings)
    yield from notes(findings)
    yield ""
    for position, name in enumerate(findings["descriptor"].values):
        yield f"{name} {sentence(findings.isel(descriptor=position))}"


def number(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.3g}".replace("-", "−")


def _names(some: Sequence[Any]) -> str:
    return _joined([spoken(cell.Index) for cell in some])


def _joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
