"""Drivers for an audit's experiments. Their step makes the panel of descriptors to measure.

So a user's descriptor does not depend on the code of the built-in ones, nor they on it. The option
`libraries` is there for the spec and the record alone: the versions that the user's code imports.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import xarray as xr

from specgate.descriptors.panel import Panel
from specgate.experiments.audit import responses, values
from specgate.pipeline.drivers.datasets import provenance_attributes
from specgate.pipeline.drivers.dividing import in_threads, shard_of
from specgate.pipeline.job import Job
from specgate.progress import progress
from specgate.sources.collection import Collection
from specgate.store import write_dataset

CALIBRATION_MAPS = 8


def measure(step: Callable[..., Panel], job: Job, **options: Any) -> None:
    experiment = partial(values.run, panel=step(**job.arguments))
    _run(experiment, Collection(job.inputs["maps"]), job, "measuring", **options)


def transform(step: Callable[..., Panel], job: Job, **options: Any) -> None:
    panel, sample = step(**job.arguments), Collection(job.inputs["maps"])
    some = range(0, sample.batch_count, -(-sample.batch_count // CALIBRATION_MAPS))
    eps = responses.working_precision(panel, [sample.maps(batch).values[0] for batch in some])
    _run(partial(responses.run, panel=panel, eps=eps), sample, job, "transforming", **options)


def _run(
    experiment: Callable[[xr.DataArray], xr.Dataset],
    maps: Collection,
    job: Job,
    doing: str,
    shard: int = 0,
    shards: int = 1,
    libraries: dict[str, str] | None = None,
) -> None:
    """Shards are whole batches, so descriptors see the same arrays however the work is cut."""
    batches = shard_of(maps.batch_count, shard, shards)
    parts = in_threads(experiment, map(maps.maps, batches), job.threads)
    counted = progress(parts, doing, "batch", len(batches))
    write_dataset(job.outputs["dataset"], counted, provenance_attributes(job))
