"""Whatever a caller gives as maps, as sources that can be read more than once."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from specgate.errors import UserError
from specgate.sources.batch import Batch
from specgate.sources.cutting import in_patches
from specgate.sources.listing import list_sources
from specgate.sources.memory import batches_of, named_arrays
from specgate.sources.study import file_batches
from specgate.tensors import as_array, is_tensor


class Sources(NamedTuple):
    names: list[str]
    batches: Iterable[Batch]  # of all of them, once; making these adds to the notes
    read: Callable[[str], Iterable[Batch]]  # those of one source, again
    tensors: bool = False  # they are inputs of a model that need no preprocessing


def paths_in(maps: Any) -> list[Path]:
    """The paths that `maps` is, or none if it is anything else."""
    items = maps if isinstance(maps, list | tuple) else [maps]
    paths = [Path(item).expanduser() for item in items if isinstance(item, str | os.PathLike)]
    if paths and len(paths) < len(items):
        raise UserError("give either paths or arrays, not both")
    return paths


def from_paths(
    paths: list[Path], notes: list[str], layout: str | None, patch: int | None, color: bool
) -> Sources:
    listing = list_sources(paths, Path(os.devnull))
    notes += filter(None, [listing.skipped])

    def read(source: str) -> Iterator[Batch]:
        label = source
        while label not in listing.files:  # an array's source is FILE:NAME
            label = label[: label.rindex(":")]
        arrays = [pick for pick in listing.arrays if pick[0] == label]
        batches = file_batches({label: listing.files[label]}, arrays, [], layout, patch, color)
        return (batch for batch in batches if batch.source == source)

    every = file_batches(listing.files, listing.arrays, notes, layout, patch, color)
    return Sources(sorted(listing.files), every, read)


def from_arrays(maps: Any, notes: list[str], patch: int | None, color: bool | None) -> Sources:
    arrays = named_arrays(maps)

    def whole(source: str) -> Iterator[Batch]:
        array, layer = arrays[source]
        return batches_of(array, source, layer, color)

    every = in_patches((batch for source in arrays for batch in whole(source)), patch, notes)
    return Sources(list(arrays), every, lambda source: in_patches(whole(source), patch, []))


def images_for_a_model(maps: Any, notes: list[str]) -> Sources:
    """Each batch is one image (1, y, x, colour)."""
    from specgate.networks.images import each_image

    if paths := paths_in(maps):
        if arrays := list_sources(paths, Path(os.devnull)).arrays:
            raise UserError(f"a model takes images, and {arrays[0][0]!r} is an array")
        return from_paths(paths, notes, None, None, False)
    if isinstance(maps, Mapping):
        raise UserError("a model takes a list or an array of images, not a dict")
    images = {f"images[{number}]": image for number, image in enumerate(each_image(maps))}
    tensors = {is_tensor(image) for image in images.values()}
    if len(tensors) != 1:
        raise UserError("give either tensors or pictures" if tensors else "there are no images")

    def read(source: str) -> list[Batch]:
        image = images[source]
        if is_tensor(image):
            if len(image) not in (1, 3):
                raise UserError(f"an audit transforms images of 1 or 3 colours, not {len(image)}")
            image = np.moveaxis(as_array(image).astype(np.float32), 0, 2)
        return [Batch(np.asarray(image)[None], source, "images", {})]

    every = (batch for source in images for batch in read(source))
    return Sources(list(images), every, read, tensors.pop())
