"""From a photograph's pixels to a small grey map."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from specgate.errors import UserError
from specgate.transforms.arrangement import cut_into_patches

# Where no block is given, the shorter side is brought as near to this as it can be from above.
PAPERS_SIDE = 128
MAX_SIDE = 8192


def grayscale(
    pixels: list[Path],
    gray: list[Path],
    images: Mapping[str, Mapping[str, Any]],
    weights: list[float],
) -> None:
    for source, target in zip(pixels, gray, strict=True):
        stored = np.load(source)
        first, last = images.get(source.stem, {}).get("columns", (0, stored.shape[1] - 1))
        if last >= stored.shape[1]:
            raise UserError(
                f"photos.images.{source.stem}.columns: the last column is {stored.shape[1] - 1}"
            )
        white = np.iinfo(stored.dtype).max if stored.dtype.kind in "iu" else 1
        values = np.divide(stored[:, first : last + 1], white, dtype=np.float64)
        np.save(target, values @ weights if values.ndim == 3 else values)


def block_average(
    gray: list[Path], averaged: list[Path], images: Mapping[str, Mapping[str, Any]]
) -> None:
    """Rows and columns that fill no whole block are dropped, at the bottom and the right."""
    for source, target in zip(gray, averaged, strict=True):
        values = np.load(source)
        block = images.get(source.stem, {}).get("block", max(1, min(values.shape) // PAPERS_SIDE))
        if not 2 * block <= min(values.shape) <= max(values.shape) <= MAX_SIDE * block:
            raise UserError(
                f"photos.images.{source.stem}.block: blocks of {block} should leave sides of 2 to "
                f"{MAX_SIDE:,}, but the photograph is {values.shape[0]:,}×{values.shape[1]:,}"
            )
        np.save(target, cut_into_patches(values, block).mean(axis=(2, 3)))
