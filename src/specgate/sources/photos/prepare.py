"""From a photograph's pixels to a small grey map."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from specgate.transforms.arrangement import cut_into_patches


def grayscale(
    pixels: list[Path],
    gray: list[Path],
    images: Mapping[str, Mapping[str, Any]],
    weights: list[float],
) -> None:
    for source, target in zip(pixels, gray, strict=True):
        first, last = images[source.stem]["columns"]
        values = np.load(source)[:, first : last + 1] / 255
        np.save(target, values @ weights if values.ndim == 3 else values)


def block_average(
    gray: list[Path], averaged: list[Path], images: Mapping[str, Mapping[str, Any]]
) -> None:
    for source, target in zip(gray, averaged, strict=True):
        blocks = cut_into_patches(np.load(source), images[source.stem]["block"])
        np.save(target, blocks.mean(axis=(2, 3)))
