"""The driver for steps that draw a figure."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from matplotlib.figure import Figure

from specgate.pipeline.job import Job
from specgate.report.style import house_style, save
from specgate.store import open_dataset


def figure(draw: Callable[..., Figure], job: Job, dpi: int) -> None:
    """The step gets its inputs as open datasets. Its figure is saved in each output's format."""
    datasets = {
        name: list(map(open_dataset, item)) if isinstance(item, list) else open_dataset(item)
        for name, item in job.inputs.items()
    }
    with house_style():
        save(draw(**datasets, **job.arguments), job.outputs["files"], dpi)


def figures(
    drawings: Callable[[], Mapping[str, Callable[..., Figure]]], job: Job, dpi: int
) -> None:
    """Several figures in one job. The step names what draws each output from the same datasets."""
    by_name = drawings()
    for name, files in job.outputs.items():
        figure(by_name[name], replace(job, outputs={"files": files}), dpi)
