"""The driver for steps that describe other outputs: pages and the crate."""

from collections.abc import Callable

from specgate.pipeline.job import Job
from specgate.provenance.records import Record
from specgate.provenance.spec import flatten


def with_records(step: Callable[..., None], job: Job) -> None:
    """The step gets `records`, those of its inputs and of all their ancestors, and `root`."""
    records: dict[str, Record] = {}
    pending = flatten(job.spec.inputs)
    while pending:
        if (name := pending.pop()) not in records:
            records[name] = job.results.record(name)
            pending += records[name]["inputs"]
    step(
        root=job.results.root, records=dict(sorted(records.items())), **job.outputs, **job.arguments
    )
