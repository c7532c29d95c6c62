"""Arrays, tensors and pictures in memory, as batches of maps."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np
import xarray as xr
from PIL import Image, ImageOps

from specgate.aliases import Maps
from specgate.dtypes import is_real
from specgate.errors import UserError
from specgate.sources.batch import Batch
from specgate.sources.layouts import SPATIAL_NAMES
from specgate.sources.limits import BATCH_PIXELS, MAX_PIXELS
from specgate.tensors import as_array, is_tensor

SMALLEST_PICTURE = 8  # pixels on a side, below which a last axis of 3 is no sign of colour


def named_arrays(maps: Any, name: str = "maps") -> dict[str, tuple[Any, str]]:
    """Each array by the name of its source, with its layer. A dict holds layers."""
    if isinstance(maps, Mapping | xr.Dataset):
        return {
            source: (array, str(layer))
            for layer in maps
            for source, (array, _) in named_arrays(maps[layer], str(layer)).items()
        }
    if _is_array(maps) or not np.iterable(maps) or isinstance(maps, str):
        return {name: (maps, "arrays")}
    items = list(maps)
    if items and all(_is_row(item) for item in items):
        return {name: (items, "arrays")}
    return {f"{name}[{number}]": (item, "arrays") for number, item in enumerate(items)}


def batches_of(given: Any, source: str, layer: str, color: bool | None) -> Iterator[Batch]:
    """The maps (..., H, W), or with `color` (..., H, W, 3). With None, the last axis decides."""
    if isinstance(given, Image.Image):
        yield Batch(_pixels(given)[None], source, "images", {})
        return
    array = _real(given, source)
    if array.ndim == 2:
        color = False
    elif color is None:
        color = array.shape[-1] in (3, 4) or (is_tensor(given) and array.shape[-3] == 3)
    elif not color and _looks_like_colour(array):
        raise UserError(
            f"{source} has shape {array.shape}; pass color=True if its last axis is R, G, B, or "
            "else a list of its maps"
        )
    array = _colours_last(array, source, is_tensor(given)) if color else array
    yield from _in_batches(array, source, layer, bool(color))


def _in_batches(array: Maps, source: str, layer: str, color: bool) -> Iterator[Batch]:
    leading = array.shape[: -3 if color else -2]
    pixels = prod(array.shape[len(leading) :][:2])
    if pixels > MAX_PIXELS:
        raise UserError(f"{source} has {pixels:,} pixels in a map; the limit is {MAX_PIXELS:,}")
    count, size = prod(leading), max(1, BATCH_PIXELS // pixels)
    for start in range(0, count, size):
        numbers = np.arange(start, min(start + size, count))
        values = array[np.unravel_index(numbers, leading)] if leading else array[None]
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        # An array keeps its values, where an image's integers would be scaled to a white of 1.
        if color or values.dtype.type.__module__ != "numpy":
            values = values.astype(np.float64)
        labels = {"item": numbers} if leading else {}
        if len(leading) > 1:
            labels = dict(zip(("item", "channel"), divmod(numbers, leading[-1]), strict=True))
        yield Batch(values, source, layer, labels)


def _is_array(given: Any) -> bool:
    return hasattr(given, "shape") or isinstance(given, Image.Image)


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple) and all(map(np.isscalar, item))


def _real(given: Any, source: str) -> Maps:
    if isinstance(given, xr.DataArray):
        given = _sides_last(given)
    try:
        array = given if np.ma.isMaskedArray(given) else as_array(given)
    except ValueError:
        raise UserError(f"the rows of {source} differ in length") from None
    if not is_real(array.dtype):
        raise UserError(f"{source} should hold real numbers, not {array.dtype}")
    if array.ndim < 2 or not array.size:
        raise UserError(f"{source} has shape {array.shape}, and so holds no maps")
    return array


def _sides_last(array: xr.DataArray) -> xr.DataArray:
    """Axes that are named as a map's sides go last, unless a colour axis follows them."""
    for sides in SPATIAL_NAMES:
        if set(sides) <= set(array.dims) and set(sides) != set(array.dims[-2:]):
            colours_follow = set(sides) == set(array.dims[-3:-1]) and array.shape[-1] in (3, 4)
            return array if colours_follow else array.transpose(..., *sides)
    return array


def _looks_like_colour(array: Maps) -> bool:
    return array.shape[-1] in (1, 3, 4) and min(array.shape[-3:-1]) > SMALLEST_PICTURE


def _colours_last(array: Maps, source: str, tensor: bool) -> Maps:
    if array.shape[-1] in (3, 4):
        return array[..., :3]  # without alpha
    if array.shape[-1] == 1:
        return array
    if tensor and array.shape[-3] == 3:
        return np.moveaxis(array, -3, -1)
    raise UserError(f"with color=True the last axis is R, G, B, but {source} is {array.shape}")


def _pixels(image: Image.Image) -> Maps:
    upright = ImageOps.exif_transpose(image)
    if upright.mode == "I":
        return np.asarray(upright, np.float64)[..., None]
    grey = upright.mode in ("L", "F") or upright.mode.startswith("I;16")
    return np.atleast_3d(np.asarray(upright if grey else upright.convert("RGB")))
