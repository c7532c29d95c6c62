"""The step that reaches a study's findings, and the driver that writes them with their tables."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from specgate.blindspots.findings import Measured, by_descriptor, summarize
from specgate.blindspots.gallery import Pictures
from specgate.pipeline.auditing.loading import Files, cases_of
from specgate.pipeline.drivers.datasets import provenance_attributes
from specgate.pipeline.job import Job
from specgate.report.study.files import write_findings
from specgate.sources.collection import Collection
from specgate.store import open_dataset, write_dataset


def run(
    maps: list[Path],
    sample: list[Path],
    values: list[Path],
    responses: list[Path],
    transformations: Mapping[str, Any],
    negligible: float,
    inputs: Sequence[Path] = (),
    metamers: Sequence[Path] = (),
    files: Files = None,
) -> tuple[xr.Dataset, Pictures]:
    """What was measured comes as one file for each group of descriptors."""
    sampled, responded = Collection(sample), [_opened(path) for path in responses]
    color = transformations["color"] or any(group.attrs["color"] for group in responded)
    cases = cases_of(transformations, files, sampled, color)
    wanted = np.isin(responded[0]["transformation"].values, ["none", *cases.transformations])
    measured = Measured(
        by_descriptor(map(open_dataset, values)),
        by_descriptor(group.isel(case=np.flatnonzero(wanted)) for group in responded),
        by_descriptor(map(_opened, inputs)),
        by_descriptor(map(_opened, metamers)),
    )
    return summarize(Collection(maps).index, sampled, cases, measured, negligible)


def with_tables(
    step: Callable[..., tuple[xr.Dataset, Pictures]],
    job: Job,
    libraries: dict[str, str] | None = None,
) -> None:
    findings, pictures = step(**job.inputs, **job.arguments)
    write_dataset(job.outputs["findings"], [findings], provenance_attributes(job))
    values = by_descriptor(map(open_dataset, job.inputs["values"]))
    write_findings(job.outputs, findings, pictures, open_dataset(job.inputs["maps"][1]), values)


def _opened(path: Path) -> xr.Dataset:
    """In memory, but for the vectors, which may be large."""
    dataset = open_dataset(path)
    for name, variable in dataset.variables.items():
        if name != "vector":
            variable.load()
    return dataset
