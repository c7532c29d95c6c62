"""Everything that is wrong with a results folder. Nothing here changes a file."""

from collections.abc import Mapping
from functools import cache

from specgate.errors import UserError
from specgate.provenance.files import sha256_of
from specgate.provenance.records import Record, Results
from specgate.provenance.spec import Spec, flatten
from specgate.provenance.status import Fault, check_bytes, why_stale


def find_faults(results: Results, plan: Mapping[str, Spec] | None) -> list[Fault]:
    """Check every recorded output by its hash and, given today's spec of each output, by that."""

    @cache
    def checked(output: str) -> Record | Fault:
        return check_bytes(results, output, sha256_of)

    @cache
    def fault(output: str) -> Fault | None:
        found = checked(output)
        if plan is not None and output not in plan:
            return Fault(output, "orphaned", "no rule makes it any more")
        if isinstance(found, Fault):
            return found
        if plan is None:
            reason = replaced_input(found, results)
        else:
            spec = plan[output]
            upstream = (
                f"its input {name} is stale" for name in flatten(spec.inputs) if fault(name)
            )
            reason = why_stale(found, spec, checked) or next(upstream, None)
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
    faults = filter(None, map(fault, sorted(outputs)))
    return sorted(faults, key=lambda found: found.reason.startswith("its input"))  # causes first


def replaced_input(record: Record, results: Results) -> str | None:
    """Which input has been remade since, by the records alone."""
    for name, origin in record["inputs"].items():
        try:
            if results.record(name)["sha256"] != origin["sha256"]:
                return f"its input {name} has been remade"
        except UserError:  # reported as that input's own fault
            continue
    return None
