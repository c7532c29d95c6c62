"""The driver that writes a study's findings, and in the same job its tables."""

from collections.abc import Callable

import xarray as xr

from specgate.pipeline.drivers.datasets import provenance_attributes
from specgate.pipeline.job import Job
from specgate.report.study.tables import write_blind_spots, write_maps
from specgate.report.study.words import summary
from specgate.store import open_dataset, write_dataset


def with_tables(step: Callable[..., xr.Dataset], job: Job) -> None:
    findings = step(**job.inputs)
    write_dataset(job.outputs["findings"], [findings], provenance_attributes(job))
    write_blind_spots(job.outputs["blind_spots"], findings)
    job.outputs["summary"].write_text("\n".join(summary(findings)) + "\n", encoding="utf-8")
    index, *values = map(open_dataset, [job.inputs["maps"][1], *job.inputs["values"]])
    write_maps(job.outputs["table"], index, values)
