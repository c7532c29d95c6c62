"""The page on one comparison of representations."""

from collections.abc import Mapping
from pathlib import Path

from specgate.provenance.records import Record
from specgate.report.comparison import SCOPE, as_json, number, outcome
from specgate.report.html import render
from specgate.store import open_dataset


def write_page(
    root: Path,
    records: Mapping[str, Record],
    files: Mapping[str, Path],
    page: Path,
    name: str,
    figure: Mapping[str, str],
) -> None:
    comparison = open_dataset(root / "comparisons" / name / "comparison.nc")
    meanings = {s: comparison[s].attrs["long_name"] for s in comparison.attrs["scores"].split()}
    context = {"name": name, "figure": figure, "meanings": meanings, "scope": SCOPE}
    helpers = {"number": number, "outcome": outcome}
    render(
        "comparison.html", page, root, records, files, **context, **helpers, **as_json(comparison)
    )
