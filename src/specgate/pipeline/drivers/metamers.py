"""The driver for the step that makes a user's metamer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from specgate.aliases import Floats, Maps
from specgate.descriptors.descriptor import as_descriptor
from specgate.errors import UserError
from specgate.pipeline.drivers.datasets import provenance_attributes
from specgate.pipeline.job import Job
from specgate.sources.arrays import open_array
from specgate.sources.formats.names import HEIC_REMEDY, HEIC_SUFFIXES, SUFFIXES, suffix_of
from specgate.sources.images import decode
from specgate.store import write_dataset
from specgate.synthesis.measures import named
from specgate.synthesis.pictures import MAX_VALUES


def metamer(step: Callable[..., Any], job: Job, libraries: dict[str, str]) -> None:
    """`libraries` are those of the user's descriptors. They are here to count in the spec."""
    options = dict(job.spec.settings)
    sources, references = options.pop("pictures"), options.pop("descriptors")
    pictures = {role: _read(job.files[label], array) for role, (label, array) in sources.items()}
    descriptors = {}
    for number, (name, reference) in enumerate(named(references).items()):
        prefix = f"descriptor {number}/"
        code = {k.removeprefix(prefix): v for k, v in job.files.items() if k.startswith(prefix)}
        # A built-in one stays a name, by which its gradient is known.
        descriptors[name] = as_descriptor(reference, code) if ":" in reference else reference

    def through_png(levels: Maps) -> Floats:
        Image.fromarray(levels).save(job.outputs["png"], "PNG")
        return _read(job.outputs["png"], None)

    found = step(descriptors, through_png=through_png, **pictures, **options)
    for role, (label, array) in sources.items():
        found.attrs[f"{role}_file"] = _source_name(label.partition("/")[2], array)
    np.save(job.outputs["array"], found["metamer"].values)
    write_dataset(job.outputs["dataset"], [found], provenance_attributes(job))


def _source_name(name: str, array: str | None) -> str:
    """FILE or FILE:NAME. netCDF takes only Unicode, which a file's name need not be."""
    return (f"{name}:{array}" if array else name).encode(errors="backslashreplace").decode()


def _read(path: Path, array: str | None) -> Maps:
    """An image file with white at 1, or an array as it is stored."""
    if path.suffix.lower() in HEIC_SUFFIXES:
        raise UserError(f"{path.name!r}: {HEIC_REMEDY}")
    if suffix_of(path) in SUFFIXES:
        stored = open_array(f"{path}:{array}" if array else path)
        if np.prod(stored.shape) > MAX_VALUES:
            raise UserError(f"{path.name!r} has over {MAX_VALUES:,} values; crop or shrink it")
        return stored.read()
    pages = decode(path, path.name)
    if len(pages) != 1:
        fault = f"holds {len(pages)} images, not one" if pages else "is broken, or is no image"
        raise UserError(f"{path.name!r} {fault}")
    pixels = pages[0]
    if (pixels == pixels[..., :1]).all():  # grey pictures are often saved as RGB
        pixels = pixels[..., 0]
    return pixels / (np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1)
