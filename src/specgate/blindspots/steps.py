"""The steps of a study that measure and judge. Each calls what `specgate.audit` calls."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from specgate.blindspots.cases import Cases, as_transformation, built_in_for, with_sets
from specgate.blindspots.findings import Evidence, by_descriptor, summarize
from specgate.blindspots.gathering import planned_layers
from specgate.blindspots.inputs import InputStage
from specgate.blindspots.page import write_findings
from specgate.blindspots.responses import ResponseStage
from specgate.blindspots.stages import Stage, ValueStage, run_stage
from specgate.blindspots.views import View, are_pictures, examples, has_eight_bit_arrays, view_for
from specgate.descriptors.descriptor import as_descriptor
from specgate.descriptors.group import BuiltIn, Custom, Group
from specgate.errors import UserError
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
    every = Collection(maps)
    group = _group(descriptors, files, every)
    return ValueStage(View(descriptors["pictures"] or group.eight_bit).every(every), [group])


def responses(
    maps: list[Path],
    every: list[Path],
    descriptors: Mapping[str, Any],
    transformations: Mapping[str, Any],
    files: Files | None = None,
) -> Stage:
    """Some cases are tried in case another job's descriptor takes colour, or only 8 bits."""
    sample, whole = Collection(maps), Collection(every)
    group = _group(descriptors, files, whole)
    sets = [False]
    if group.can_fail and not transformations["built_in"] and are_pictures(sample):
        sets = [True] if group.eight_bit else [False, True]
    view = view_for(group, sample, whole, descriptors["pictures"])
    cases = _cases(transformations, files, sample, photographic=sets)
    return ResponseStage(view.sample(sample, whole), [group], cases, view)


def inputs(
    maps: list[Path],
    every: list[Path],
    descriptors: Mapping[str, Any],
    transformations: Mapping[str, Any],
    files: Files | None = None,
    **network: Any,
) -> Stage:
    images, layers = Collection(maps), planned_layers(files, **network)
    group = _group(descriptors, files, Collection(every))
    return InputStage(images, layers, [group], _cases(transformations, files, images))


def metamers(
    maps: list[Path],
    every: list[Path],
    descriptors: Mapping[str, Any],
    seed: int,
    files: Files | None = None,
) -> Stage:
    from specgate.blindspots.metamers import MetamerStage  # whose solvers are slow to import

    group = _group(descriptors, files, Collection(every))
    view = View(descriptors["pictures"] or group.eight_bit)
    return MetamerStage(view.every(Collection(maps)), [group], seed)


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
    every, sampled = Collection(maps), Collection(sample)
    responded = [_opened(path) for path in responses]
    color = transformations["color"] or any(group.attrs["color"] for group in responded)
    eight_bit = [bool(group.attrs["eight_bit"]) for group in responded]
    photographic = any(eight_bit) and not transformations["built_in"] and are_pictures(sampled)
    if photographic and not all(eight_bit) and has_eight_bit_arrays(every):
        raise UserError(
            "these arrays run to 255, and only some of the descriptors take them as pictures; "
            "add --transformation photographic, which makes them pictures for all"
        )
    cases = _cases(transformations, files, sampled, color, [photographic])
    if photographic and not responded[0].attrs["own"]:
        # The job of the built-in descriptors knows of no others, so that none makes it run again.
        built_in = BuiltIn(responded[0]["descriptor"].values.tolist())
        (responded[0],) = run_stage(ResponseStage(sampled, [built_in], cases, View()))
    evidence = Evidence(
        by_descriptor(map(open_dataset, values)),
        by_descriptor(_of_cases(group, cases) for group in responded),
        by_descriptor(map(_opened, inputs)),
        by_descriptor(map(_opened, metamers)),
    )
    found, pictures = summarize(every, sampled, cases, evidence, negligible)
    save(job, "findings", found)
    write_findings(job.outputs, found, pictures, every.index, evidence.values)


def _group(descriptors: Mapping[str, Any], files: Files | None, every: IndexedMaps) -> Group:
    """Each of a descriptor's jobs tries it on the same maps, and so finds the same."""
    if "built_in" in descriptors:
        return BuiltIn(descriptors["built_in"])
    descriptor = as_descriptor(descriptors["reference"], in_role("descriptor", files))
    shown = examples(View(descriptors["pictures"]).every(every))
    return Custom(descriptors["name"], descriptor, shown)


def _cases(
    transformations: Mapping[str, Any],
    files: Files | None,
    maps: IndexedMaps,
    color: bool = True,
    photographic: Sequence[bool] = (False,),
) -> Cases:
    """With `color`, hue and saturation are among the defaults where `maps` have colour.

    The defaults are the photographic set, or the other, or both.
    """
    colours = maps.index["colours"].values
    chosen = {name: as_transformation(name) for name in transformations["built_in"]}
    for each in () if chosen else photographic:
        chosen |= built_in_for(colours, color, each)
    for name, reference in transformations["own"]:
        code = in_role(f"transformation {name}", files)
        chosen[name] = as_transformation(reference, transformations["color"], code)
    return Cases(with_sets(chosen, colours, color))


def _of_cases(responses: xr.Dataset, cases: Cases) -> xr.Dataset:
    kinds = responses["transformation"].values
    wanted = [np.flatnonzero(kinds == name) for name in ("none", *cases.transformations)]
    return responses.isel(case=np.concatenate(wanted))


def _opened(path: Path) -> xr.Dataset:
    """In memory, but for the vectors, which may be large."""
    dataset = open_dataset(path)
    for name, variable in dataset.variables.items():
        if name != "vector":
            variable.load()
    return dataset
