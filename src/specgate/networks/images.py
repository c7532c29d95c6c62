"""The forms in which a caller may give images, as one stream of them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from specgate.aliases import Maps
from specgate.errors import UserError

PLAIN_MODES = ("L", "RGB", "F", "I", "I;16", "I;16B", "I;16L")  # whose values are intensities


def each_image(images: Any) -> Iterator[Maps | torch.Tensor]:
    """Pictures as (y, x, 1 or 3) arrays in their own type, and inputs as (C, H, W) tensors."""
    if isinstance(images, torch.Tensor):
        if images.ndim not in (3, 4):
            raise UserError(f"a tensor of images is (N, C, H, W), not {tuple(images.shape)}")
        yield from images.detach() if images.ndim == 4 else [images.detach()]
    elif isinstance(images, str | os.PathLike):
        yield from _from_files(Path(images))
    elif isinstance(images, Image.Image):
        upright = ImageOps.exif_transpose(images)
        plain = upright if upright.mode in PLAIN_MODES else upright.convert("RGB")
        yield from _from_array(np.asarray(plain))
    elif hasattr(images, "__array__") and np.ndim(images) >= 2:
        yield from _from_array(np.asanyarray(images))
    elif isinstance(images, Iterable):
        for each in images:
            yield from each_image(each)
    else:
        raise UserError(f"images are arrays, tensors or paths, not {type(images).__name__}")


def _from_array(array: Maps) -> Iterator[Maps]:
    if array.dtype.kind not in "biuf":
        raise UserError(f"images hold real numbers, not {array.dtype.name}")
    shape = array.shape
    if array.ndim == 2 or (array.ndim == 3 and shape[-1] > 4):
        array = array[..., None]
    if array.ndim > 4 or array.shape[-1] > 4 or 0 in array.shape[-3:]:
        raise UserError(
            f"an array of images is (N, H, W) or (N, H, W, 3), not {shape}; put the colours last, "
            "or pass a tensor, which goes into the model as it is"
        )
    colours = array[..., :3] if array.shape[-1] >= 3 else array[..., :1]  # without alpha
    for image in colours if array.ndim == 4 else [colours]:
        if np.ma.is_masked(image):
            raise UserError("an image has masked values, which no model takes; fill them")
        yield np.asarray(image)


def _from_files(source: Path) -> Iterator[Maps]:
    from specgate.sources.images import decode  # arrays in memory need no decoder
    from specgate.sources.listing import list_sources

    listing = list_sources([source], Path(os.devnull))
    if listing.arrays:
        raise UserError(f"a model takes images, and {listing.arrays[0][0]!r} is an array")
    for label in sorted(listing.files):
        # To leave one out would shift every later row of the features.
        if not (pages := decode(listing.files[label], label)):
            raise UserError(f"the image {label!r} is broken")
        yield from pages
