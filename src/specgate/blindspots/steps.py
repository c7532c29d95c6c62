"""The steps of a study that measure and judge. Each calls what `specgate.audit` calls."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from specgate.blindspots.cases import Cases, as_transformation, built_in_for
from specgate.blindspots.findings import Evidence, by_descriptor, summarize
from specgate.blindspots.gathering import planned_layers
from specgate.blindspots.inputs import InputStage
from specgate.blindspots.page import write_findings
from specgate.blindspots.responses import ResponseStage
from specgate.blindspots.stages import Stage, ValueStage
from specgate.descriptors.descriptor import as_descriptor
from specgate.descriptors.group import BuiltIn, Custom, Group
from specgate.pipeline.datasets import save
from specgate.pipeline.job import Job
from specgate.progress import progress
from specgate.provenance.needs import Files, in_role
from specgate.sources.collection import Collection, IndexedMaps
from specgate.store import open_dataset
from specgate.threads import in_threads, shard_of


def in_shards(step: Callable[..., Stage], job: Job, shard: int = 0, shards: int = 1) -> None:
    """The driver of a stage. Shards are whole batches, so descriptors see the same arrays."""
    stage = step(**job.inputs, **job.arguments)
    batches = [stage.batches[i] for i in shard_of(len(stage.batches), shard, shards)]

    def run(read: tuple[int, Any]) -> xr.Dataset:
        (rows,) = stage(*read)
        return stage.dataset(rows, 0)

    parts = in_threads(run, ((batch, stage.read(batch)) for batch in batches), job.threads)
    save(job, "dataset", progress(parts, stage.doing, stage.unit, len(batches)))


def values(maps: list[Path], descriptors: Mapping[str, Any], files: Files | None = None) -> Stage:
    return ValueStage(Collection(maps), _groups(descriptors, files))


def responses(
    maps: list[Path],
    descriptors: Mapping[str, Any],
    transformations: Mapping[str, Any],
    files: Files | None = None,
) -> Stage:
    """Hue and saturation are tried in case some other job's descriptor takes colour."""
    sample = Collection(maps)
    return ResponseStage(
        sample, _groups(descriptors, files), _cases(transformations, files, sample)
    )


def inputs(
    maps: list[Path],
    descriptors: Mapping[str, Any],
    transformations: Mapping[str, Any],
    files: Files | None = None,
    **network: Any,
) -> Stage:
    images, layers = Collection(maps), planned_layers(files, **network)
    cases = _cases(transformations, files, images)
    return InputStage(images, layers, _groups(descriptors, files), cases)


def metamers(
    maps: list[Path], descriptors: Mapping[str, Any], seed: int, files: Files | None = None
) -> Stage:
    from specgate.blindspots.metamers import MetamerStage  # whose solvers are slow to import

    return MetamerStage(Collection(maps), _groups(descriptors, files), seed)


def findings(
    job: Job,
    maps: list[Path],
    sample: list[Path],
    values: list[Path],
    responses: list[Path],
    transformations: Mapping[str, Any],
    negligible: float,
    inputs: Sequence[Path] = (),
    metamers: Sequence[Path] = (),
    files: Files | None = None,
) -> None:
    """What was measured comes as one file for each group of descriptors."""
    sampled, responded = Collection(sample), [_opened(path) for path in responses]
    color = transformations["color"] or any(group.attrs["color"] for group in responded)
    cases = _cases(transformations, files, sampled, color)
    wanted = np.isin(responded[0]["transformation"].values, ["none", *cases.transformations])
    evidence = Evidence(
        by_descriptor(map(open_dataset, values)),
        by_descriptor(group.isel(case=np.flatnonzero(wanted)) for group in responded),
        by_descriptor(map(_opened, inputs)),
        by_descriptor(map(_opened, metamers)),
    )
    index = Collection(maps).index
    found, pictures = summarize(index, sampled, cases, evidence, negligible)
    save(job, "findings", found)
    write_findings(job.outputs, found, pictures, index, evidence.values)


def _groups(descriptors: Mapping[str, Any], files: Files | None) -> list[Group]:
    if "built_in" in descriptors:
        return [BuiltIn(descriptors["built_in"])]
    descriptor = as_descriptor(descriptors["reference"], in_role("descriptor", files))
    return [Custom(descriptors["name"], descriptor)]


def _cases(
    transformations: Mapping[str, Any], files: Files | None, maps: IndexedMaps, color: bool = True
) -> Cases:
    """With `color`, hue and saturation are among the defaults where `maps` have colour."""
    chosen = {name: as_transformation(name) for name in transformations["built_in"]}
    chosen = chosen or built_in_for(maps.index["colours"].values, color)
    for name, reference in transformations["own"]:
        code = in_role(f"transformation {name}", files)
        chosen[name] = as_transformation(reference, transformations["color"], code)
    return Cases(chosen)


def _opened(path: Path) -> xr.Dataset:
    """In memory, but for the vectors, which may be large."""
    dataset = open_dataset(path)
    for name, variable in dataset.variables.items():
        if name != "vector":
            variable.load()
    return dataset
