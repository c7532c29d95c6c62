"""The driver for steps that describe other outputs: pages and the crate."""

from collections.abc import Callable
from datetime import UTC, datetime

from specgate.pipeline.job import Job
from specgate.provenance.records import Record


def with_records(step: Callable[..., None], job: Job) -> None:
    """The step gets `records`, those of its inputs and of all their ancestors, and `root`."""
    records: dict[str, Record] = {}
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    pending = [(name, origin, now) for name, origin in job.origins.items()]
    while pending:
        name, origin, read_at = pending.pop(0)
        if name not in records:
            record = records[name] = job.results.input_record(name, origin, read_at)
            pending += [(*item, record["started"]) for item in record["inputs"].items()]
    step(
        root=job.results.root, records=dict(sorted(records.items())), **job.outputs, **job.arguments
    )
