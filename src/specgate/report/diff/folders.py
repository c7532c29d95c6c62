"""Set two results folders side by side."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from specgate.errors import UserError
from specgate.provenance.files import sha256_of
from specgate.provenance.records import Record, Results
from specgate.report.diff.causes import causes
from specgate.report.diff.variables import movements
from specgate.report.verdicts import read_rows

FORMAT_VERSION = 1
# These hold the times of the run, so no two are alike.
DATED = (".html", "ro-crate-metadata.json")


def diff(old: Path, new: Path) -> dict[str, Any]:
    """What differs, as JSON. docs/replication.md describes the keys."""
    records = _records(old), _records(new)
    found: dict[str, Any] = {"format_version": FORMAT_VERSION, "old": str(old), "new": str(new)}
    for kind, changes in causes(*records).items():
        found[kind] = [change._asdict() | {"jobs": jobs} for change, jobs in changes]

    before, after = _hashes(old, records[0]), _hashes(new, records[1])
    shared = sorted(before.keys() & after.keys())
    differing = [name for name in shared if before[name] != after[name]]
    edited = [
        folder / name
        for folder, hashes, recorded in zip((old, new), (before, after), records, strict=True)
        for name, digest in hashes.items()
        if digest != recorded[name]["sha256"]
    ]
    found["outputs"] = {
        "same": len(shared) - len(differing),
        "differ": differing,
        "only_old": sorted(before.keys() - after.keys()),
        "only_new": sorted(after.keys() - before.keys()),
        "unlike_their_records": list(map(str, edited)),
    }
    # A file that is not the one that was made may hold anything, so it is only named.
    intact = [name for name in differing if not {old / name, new / name} & set(edited)]
    found["claims"] = list(_claims(old, new)) if "claims.csv" in intact else []
    found["variables"] = [
        {"output": name} | movement._asdict()
        for name in intact
        if name.endswith((".nc", ".npy"))
        for movement in movements(old / name, new / name)
    ]
    return found


def _records(folder: Path) -> dict[str, Record]:
    results = Results(folder)
    if not (outputs := results.recorded_outputs()):
        raise UserError(f"{folder} is no results folder: it holds no records of specgate's")
    try:
        return {name: results.record(name) for name in outputs}
    except UserError as error:
        raise UserError(f"in {folder}, {error}") from None


def _hashes(folder: Path, records: dict[str, Record]) -> dict[str, str]:
    """Of the files as they are now, which a record cannot vouch for."""
    names = [name for name in records if not name.endswith(DATED) and (folder / name).is_file()]
    return {name: sha256_of(folder / name) for name in names}


def _claims(old: Path, new: Path) -> Iterator[dict[str, Any]]:
    before, after = ({r["id"]: r for r in read_rows(side / "claims.csv")} for side in (old, new))
    for claim in before | after:
        rows = before.get(claim, {}), after.get(claim, {})
        first, second = (_number(row.get("computed")) for row in rows)
        verdicts = [row.get("verdict") for row in rows]
        if first != second or verdicts[0] != verdicts[1]:
            yield {
                "id": claim,
                "old": first,
                "new": second,
                "change": None if first is None or second is None else second - first,
                "old_verdict": verdicts[0],
                "new_verdict": verdicts[1],
            }


def _number(text: str | None) -> float | None:
    return float(text) if text and math.isfinite(float(text)) else None
