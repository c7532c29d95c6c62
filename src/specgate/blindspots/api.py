"""specgate.audit"""

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import xarray as xr

from specgate.blindspots import sourcing
from specgate.blindspots.arguments import descriptor_groups, named_transformations
from specgate.blindspots.cases import Cases, built_in_for
from specgate.blindspots.findings import Measured, by_descriptor, summarize
from specgate.blindspots.inputs import InputResponder, Layers, some_images
from specgate.blindspots.observations import Rows, Stage, joined
from specgate.blindspots.responses import Responder
from specgate.blindspots.result import Audit
from specgate.blindspots.values import Measurer
from specgate.descriptors.group import Group
from specgate.errors import UserError
from specgate.progress import progress
from specgate.settings.studies import INPUT_IMAGES, MAX_CROP, MAX_SAMPLE, SEED
from specgate.sources.batch import Batch
from specgate.sources.indexed import IndexedMaps, in_memory
from specgate.sources.sample import draw


def audit(
    maps: Any,
    descriptors: Any = None,
    transformations: Any = None,
    *,
    model: Any = None,
    layers: Sequence[str] | str | None = None,
    color: bool = False,
    sample: int | None = None,
    crop: int = 256,
    seed: int = SEED,
    negligible: float = 0.01,
    metamers: bool = False,
    patch: int | None = None,
    layout: Any = None,
    preprocess: Callable[[Any], Any] | None = None,
    device: Any = None,
    input_images: int = INPUT_IMAGES,
) -> Audit:
    """Find the transformations that each descriptor is blind to, and how well it sees the others.

    Parameters
    ----------
    maps : array, tensor, DataArray, path, or a list of them
        Maps are the last two axes, and keep their values. Those in a list may differ in size, and a
        dict holds layers. A path is an image, a folder of them or an array file; an image runs from
        0 to 1.
    descriptors : list or dict, optional
        Built-in names, functions, torch modules and `Descriptor`s; a dict names them. What is given
        is what runs. The default is the built-in ones.
    transformations : list or dict, optional
        Built-in names and `Transformation`s. The default is the built-in ones that suit the maps.
    model, layers : optional
        A network as `specgate.features` takes it. `maps` are then its images, and the channels of
        `layers`, by default its main blocks, are audited. Its input is transformed as well.
    color : bool
        The last axis of an array is R, G, B, and your transformations get colour.
    sample : int, optional
        The most maps to transform. The default is 400, or as many as hold 3 million pixels.
    crop : int
        A map of over crop² pixels is transformed in crops of this side.
    seed : int
        Of the sample and of the random transformations.
    negligible : float
        A descriptor whose largest effect is below this sees a transformation only negligibly.
    metamers : bool
        Also give one sampled map the value of another, under each descriptor.
    patch : int, optional
        Cut each map into patches of this side first.
    layout, preprocess, device : optional
        Those of `specgate.features`. Without a model, `layout` names the axes of an array file.
    input_images : int
        How many of a model's images are transformed as its input.

    Returns
    -------
    Audit
        It prints as a summary, and has the tables and figures. Nothing is written until `save`.

    Raises
    ------
    UserError
        If an argument is at fault, or no map can be used. A descriptor that raises only `fails`.

    Examples
    --------
    >>> maps = np.random.default_rng(0).random((5, 16, 16))
    >>> result = audit(maps, {"range": np.ptp}, ["gain", "offset"])
    >>> result.blind_spots[["transformation", "verdict"]]
      transformation    verdict
    0           gain  sensitive
    1         offset  invariant
    """
    _check_numbers(sample, crop, seed, patch, input_images, negligible)
    names, groups = descriptor_groups(descriptors)
    named = None if transformations is None else named_transformations(transformations, color)
    wants_colour = color or any(group.color for group in groups)
    if isinstance(maps, Iterator):  # such as a glob
        maps = list(maps)

    notes: list[str] = []
    inputs: list[xr.Dataset] = []
    if model is None:
        if layers is not None or preprocess is not None or device is not None:
            raise UserError("layers, preprocess and device need a model")
        if paths := sourcing.paths_in(maps):
            sources = sourcing.from_paths(paths, notes, layout, patch, color)
        elif layout is not None:
            raise UserError("maps in memory are the last two axes; move them there, with no layout")
        else:
            colour_axis = True if color else None if wants_colour else False
            sources = sourcing.from_arrays(maps, notes, patch, colour_axis)
        every = in_memory(sources.batches, notes, sources.read)
    else:
        if patch is not None:
            raise UserError("a model takes whole images, so no patch")
        from specgate.networks.loading import load

        network = load(model, layout=layout, preprocess=preprocess, device=device)
        sources = sourcing.images_for_a_model(maps, notes)
        images = in_memory(some_images(sources.names, sources.read, input_images, seed), [])
        chosen = Layers(network, layers, images.stored(0)[0], sources.tensors)
        every = _network_maps(chosen, sources, notes)
        on_input = Cases(named or built_in_for(images.index["colours"].values, color=True))
        inputs = _run(InputResponder(images, chosen, groups, on_input))

    on_sample: list[str] = []
    drawn = in_memory(draw(every, on_sample, sample, crop, seed), on_sample)
    cases = Cases(named or built_in_for(drawn.index["colours"].values, wants_colour))
    values, responses = _run(Measurer(every, groups)), _run(Responder(drawn, groups, cases))
    made = _metamers(drawn, groups, seed) if metamers else []
    measured = Measured(*(by_descriptor(each, names) for each in (values, responses, inputs, made)))
    findings, pictures = summarize(every.index, drawn, cases, measured, negligible)
    return Audit(findings, pictures, every.index, measured.values)


def _network_maps(layers: Layers, sources: sourcing.Sources, notes: list[str]) -> IndexedMaps:
    images = set(sources.names)

    def again(source: str) -> Iterator[Batch]:
        image = source if source in images else source.rpartition(", band ")[0]
        return (batch for batch in layers.batches(sources.read(image)) if batch.source == source)

    return in_memory(layers.noted_batches(sources.batches, notes), notes, again)


def _metamers(sample: IndexedMaps, groups: list[Group], seed: int) -> list[xr.Dataset]:
    from specgate.blindspots.metamers import MetamerMaker  # whose solvers are slow to import

    return _run(MetamerMaker(sample, groups, seed))


def _run(stage: Stage) -> list[xr.Dataset]:
    """A dataset for each group. The workflow makes the same calls, in shards and on threads."""
    parts: list[list[Rows]] = []
    for batch in progress(stage.batches, stage.doing, stage.unit, len(stage.batches)):
        parts.append(stage(batch, stage.read(batch)))
    by_group = zip(*parts, strict=True)
    return [stage.dataset(joined(rows), number) for number, rows in enumerate(by_group)]


def _check_numbers(
    sample: Any, crop: Any, seed: Any, patch: Any, input_images: Any, negligible: Any
) -> None:
    ranges = {
        "sample": (1 if sample is None else sample, 1, MAX_SAMPLE),
        "crop": (crop, 2, MAX_CROP),
        "seed": (seed, 0, 2**62),
        "patch": (2 if patch is None else patch, 2, 2**20),
        "input_images": (input_images, 1, MAX_SAMPLE),
    }
    for name, (value, low, high) in ranges.items():
        if not (isinstance(value, Integral) and low <= int(value) <= high):
            raise UserError(
                f"{name} should be a whole number from {low} to {high:,}, not {value!r}"
            )
    if not (isinstance(negligible, Real) and float(negligible) >= 0):
        raise UserError(f"negligible should be zero or positive, not {negligible!r}")
