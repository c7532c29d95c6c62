"""The page on one metamer, and the table of its values."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from specgate.provenance.records import Record
from specgate.report.html import render
from specgate.report.metamers.found import in_words, rows_of
from specgate.report.table import write_csv
from specgate.store import open_dataset

COLUMNS = ["target_value", "start_value", "value", "png_value", "error", "png_error"]


def write_page(
    root: Path,
    records: Mapping[str, Record],
    files: Mapping[str, Path],
    page: Path,
    table: Path,
    name: str,
    figure: Mapping[str, str],
) -> None:
    found = open_dataset(root / "metamers" / name / "metamer.nc")
    rows = rows_of(found)
    lines = (
        [row.name, index, *(float(number) for number in numbers)]
        for row in rows
        for index, numbers in enumerate(np.broadcast(*(getattr(row, key) for key in COLUMNS)))
    )
    write_csv(table, ["descriptor", "index", *COLUMNS], lines)
    context = {"found": found.attrs, "sentences": in_words(found), "rows": rows}
    render("metamer.html", page, root, records, files, name=name, figure=figure, **context)
