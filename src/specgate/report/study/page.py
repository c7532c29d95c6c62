"""The page that reports one study."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from specgate.provenance.records import Record
from specgate.report.html import render
from specgate.report.study import words
from specgate.store import open_dataset


def write_page(
    root: Path,
    records: Mapping[str, Record],
    files: Mapping[str, Path],
    page: Path,
    study: str,
    figures: Mapping[str, Mapping[str, str]],
    skipped: str,
) -> None:
    """Each figure has an output, a title and a caption."""
    findings = open_dataset(root / "studies" / study / "findings.nc").load()
    names = findings["descriptor"].values.tolist()
    render(
        "study.html",
        page,
        root,
        records,
        files,
        study=study,
        figures=figures,
        findings=findings,
        rows={name: findings.sel(descriptor=name) for name in names},
        notes=[*words.notes(findings), *filter(None, [skipped])],
        single_precision=np.compress(findings["eps"].values > np.finfo(float).eps, names).tolist(),
        words=words,
    )
