"""The page that reports one audit."""

from collections.abc import Mapping
from pathlib import Path

from specgate.provenance.records import Record
from specgate.report.html import render
from specgate.report.study import summary, tables, words
from specgate.store import open_dataset


def write_page(
    root: Path,
    records: Mapping[str, Record],
    files: Mapping[str, Path] | None,
    page: Path,
    study: str,
    folder: str,
    figures: Mapping[str, Mapping[str, str]],
    skipped: str = "",
) -> None:
    """The audit's files are in `folder` under `root`. A figure has an output, title and caption."""
    with open_dataset(root / folder / "findings.nc") as opened:
        findings = opened.load()
    render(
        "study.html",
        page,
        root,
        records,
        files,
        study=study,
        folder=folder,
        figures=figures,
        findings=findings,
        rows=words.rows(findings),
        notes=[*words.notes(findings), *filter(None, [skipped])],
        words=words,
        summary=summary,
        most_reactive=tables.most_reactive,
    )
