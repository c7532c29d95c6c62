"""Whether an output is what its spec would make. Only contents count, never times."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from specgate.errors import UserError
from specgate.provenance.records import Origin, Record, Results
from specgate.provenance.spec import Spec, flatten


class Fault(NamedTuple):
    output: str
    kind: str  # unrecorded, missing, changed, stale or orphaned
    reason: str


def check_bytes(results: Results, output: str, hash_of: Callable[[Path], str]) -> Record | Fault:
    """The record of `output` if the file matches it, or else what is wrong."""
    path = results.root / output
    try:
        record = results.record(output)
    except UserError as error:
        return Fault(output, "unrecorded" if path.exists() else "missing", str(error))
    if not path.is_file():
        return Fault(output, "missing", "it has a record but is gone")
    if (found := hash_of(path)) != record["sha256"]:
        recorded = record["sha256"]
        return Fault(output, "changed", f"its SHA-256 is {found[:12]}…, not {recorded[:12]}…")
    return record


def origin_of(record: Record) -> Origin:
    return {"sha256": record["sha256"], "spec": record["spec"]}


def why_stale(record: Record, spec: Spec, checked: Callable[[str], Record | Fault]) -> str | None:
    """Why the job would not make this record today, if it would not."""
    if record["spec"] != spec.sha256:
        return _describe_change(record, spec)
    for name in flatten(spec.inputs):
        found = checked(name)
        if isinstance(found, Fault):
            return f"its input {name} is {found.kind}"
        if origin_of(found) != record["inputs"].get(name):
            return f"its input {name} has been remade"
    return None


def _describe_change(record: Record, spec: Spec) -> str:
    parts = [
        ("settings", record["settings"], spec.options | spec.settings),
        ("files", record["files"], spec.files),
        ("code", record["code"], spec.code),
        ("libraries", record["libraries"], spec.libraries),
        ("inputs", dict.fromkeys(record["inputs"], 1), dict.fromkeys(flatten(spec.inputs), 1)),
    ]
    changes = [f"{part} ({keys})" for part, old, new in parts if (keys := _differing(old, new))]
    return f"changed {'; '.join(changes)}" if changes else "its rule has changed"


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    keys = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    return ", ".join(keys[:3]) + (f" and {len(keys) - 3} more" if keys[3:] else "")
