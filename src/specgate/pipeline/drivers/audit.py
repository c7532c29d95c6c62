"""The driver for an audit's stages, which runs one in shards and on threads."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from specgate.blindspots.observations import Stage
from specgate.pipeline.drivers.datasets import provenance_attributes
from specgate.pipeline.drivers.dividing import in_threads, shard_of
from specgate.pipeline.job import Job
from specgate.progress import progress
from specgate.store import write_dataset


def stage(
    step: Callable[..., Stage],
    job: Job,
    shard: int = 0,
    shards: int = 1,
    libraries: dict[str, str] | None = None,
) -> None:
    """Shards are whole batches, so descriptors see the same arrays however the work is cut.

    `libraries` is there for the spec and the record: the versions that the user's code imports.
    """
    work = step(**job.inputs, **job.arguments)
    batches = [work.batches[i] for i in shard_of(len(work.batches), shard, shards)]

    def run(read: tuple[int, Any]) -> xr.Dataset:
        (rows,) = work(*read)
        return work.dataset(rows, 0)

    parts = in_threads(run, ((batch, work.read(batch)) for batch in batches), job.threads)
    counted = progress(parts, work.doing, work.unit, len(batches))
    write_dataset(job.outputs["dataset"], counted, provenance_attributes(job))
