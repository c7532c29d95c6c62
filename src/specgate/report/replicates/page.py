"""The page on the replicates."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from specgate.provenance.records import Record
from specgate.report.html import render


def write_page(
    root: Path,
    records: Mapping[str, Record],
    files: Mapping[str, Path],
    page: Path,
    sections: list[Mapping[str, Any]],
    changed: list[str],
) -> None:
    """The arguments are those of the main report's `write_page`."""
    render("replicates.html", page, root, records, files, sections=sections, changed=changed)
