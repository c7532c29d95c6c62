"""Drivers for an audit's experiments. Their step makes the panel of descriptors to measure.

So a user's descriptor does not depend on the code of the built-in ones, nor they on it. The option
`libraries` is there for the spec and the record alone: the versions that the user's code imports.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import xarray as xr

from specgate.descriptors.panel import Panel
from specgate.experiments.audit import responses, values
from specgate.pipeline.drivers.datasets import provenance_attributes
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
    batches = range(*(maps.batch_count * edge // shards for edge in (shard, shard + 1)))

    def parts() -> Iterator[xr.Dataset]:
        with ThreadPoolExecutor(job.threads) as pool:
            apply = pool.map if job.threads > 1 else map  # a user's code stays on the main thread
            for first in range(0, len(batches), job.threads):
                yield from apply(experiment, map(maps.maps, batches[first : first + job.threads]))

    counted = progress(parts(), doing, "batch", len(batches))
    write_dataset(job.outputs["dataset"], counted, provenance_attributes(job))
