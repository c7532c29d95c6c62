"""The driver for steps that gather a study's maps."""

from collections.abc import Callable

from specgate.pipeline.drivers.datasets import provenance_attributes
from specgate.pipeline.job import Job
from specgate.sources.collection import CollectionWriter


def collection(
    step: Callable[..., None], job: Job, libraries: dict[str, str] | None = None
) -> None:
    """The step gets a writer for each output, which is a pair of files."""
    writers = {name: CollectionWriter(paths) for name, paths in job.outputs.items()}
    step(**job.inputs, **writers, **job.arguments)
    for writer in writers.values():
        writer.require_usable()
        writer.close(provenance_attributes(job))
