"""The driver for steps that gather a study's maps."""

from collections.abc import Callable

from specgate.errors import UserError
from specgate.pipeline.drivers.datasets import provenance_attributes
from specgate.pipeline.job import Job
from specgate.sources.collection import CollectionWriter, Status


def collection(step: Callable[..., None], job: Job) -> None:
    """The step gets a writer for each output, which is a pair of files."""
    writers = {name: CollectionWriter(paths) for name, paths in job.outputs.items()}
    step(**job.inputs, **writers, **job.arguments)
    if (maps := writers.get("maps")) and not (tally := maps.tally())[Status.USABLE]:
        found = [f"{tally[s]:,} {s.name.lower().replace('_', ' ')}" for s in Status if tally[s]]
        reasons = [f"Maps found: {', '.join(found) or 'none'}.", *maps.notes]
        raise UserError(f"there is no map to audit. {' '.join(reasons)}")
    for writer in writers.values():
        writer.close(provenance_attributes(job))
