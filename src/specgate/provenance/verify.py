"""Everything that is wrong with a results folder. Nothing here changes a file."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from specgate.errors import UserError
from specgate.provenance.files import HashCache
from specgate.provenance.records import Record, Results
from specgate.provenance.spec import Spec, flatten
from specgate.provenance.status import Fault, check_bytes, why_stale


def find_faults(results: Results, plan: Mapping[str, Spec] | None) -> list[Fault]:
    """Check every recorded output by its hash and, given today's spec of each output, by that."""
    hash_of = HashCache()
    ordinary = ordinary_outputs(results)
    ordinary |= {name for spec in (plan or {}).values() for name in spec.ordinary}

    @cache
    def checked(output: str) -> Record | Fault:
        return check_bytes(results, output, hash_of)

    def hash_if_there(name: str) -> str | None:
        return hash_of.if_there(results.root / name)

    @cache
    def fault(output: str) -> Fault | None:
        found = checked(output)
        if isinstance(found, Fault) and output in ordinary:
            return None  # Snakemake lets such a file be edited or removed; its readers will tell
        if plan is not None and output not in plan:
            return Fault(output, "orphaned", "no rule makes it any more")
        if isinstance(found, Fault):
            return found
        if plan is None:
            reason = replaced_input(found, results)
        else:
            upstream = (f"its input {name} is stale" for name in found["inputs"] if fault(name))
            reason = why_stale(found, plan[output], checked, hash_if_there) or next(upstream, None)
        return Fault(output, "stale", reason) if reason else None

    outputs = set(results.recorded_outputs())
    if plan is None:
        records = [found for name in outputs if not isinstance(found := checked(name), Fault)]
        outputs |= {name for record in records for name in record["inputs"]}
    else:
        # A file that went together with its record is still missed by its job and its readers.
        started = [plan[name] for name in outputs if name in plan]
        outputs |= {name for spec in started for name in flatten(spec.outputs)}
        outputs |= {name for spec in started for name in flatten(spec.inputs)}
        outputs |= {name for name in plan if (results.root / name).exists()}
    faults = list(filter(None, map(fault, sorted(outputs))))
    if any(found.output == "ro-crate-metadata.json" for found in faults):  # it speaks for them all
        faults = [f for f in faults if not (f.kind == "stale" and f.output.startswith("crate/"))]
    return sorted(faults, key=lambda found: found.reason.startswith("its input"))  # causes first


def ordinary_outputs(results: Results) -> set[str]:
    """The files that the records know, and that no step made."""
    names: set[str] = set()
    for output in results.recorded_outputs():
        with suppress(UserError):
            record = results.record(output)
            names |= {name for name, origin in record["inputs"].items() if "rule" in origin}
            names |= {output} if record.get("ordinary") else set()
    return names


def replaced_input(record: Record, results: Results) -> str | None:
    """Which input has been remade since, by the records alone."""
    for name, origin in record["inputs"].items():
        try:
            if "rule" not in origin and results.record(name)["sha256"] != origin["sha256"]:
                return f"its input {name} has been remade"
        except UserError:  # reported as that input's own fault
            continue
    return None
