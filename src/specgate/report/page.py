"""The page that reports a whole run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from specgate.provenance.records import Record
from specgate.report.html import render
from specgate.report.verdicts import read_rows, tally


def write_page(
    root: Path,
    records: Mapping[str, Record],
    files: Mapping[str, Path],
    page: Path,
    sections: list[Mapping[str, Any]],
    changed: list[str],
    warnings: Sequence[str] = (),
) -> None:
    """Each section has a title, an introduction, and items: figures, Markdown files and links.

    `changed` says in words how each setting departs from the paper's.
    """
    ledger = read_rows(root / "claims.csv")
    render(
        "report.html",
        page,
        root,
        records,
        files,
        sections=sections,
        changed=changed,
        warnings=warnings,
        ledger=ledger,
        tally=tally(ledger),
    )
