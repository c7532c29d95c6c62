"""Each descriptor's collisions, as variables of the findings and as pictures at full size."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from PIL import Image

from specgate.blindspots.collisions import PAIRS, Collision, CollisionFinder
from specgate.sources.index import describe

SIDE = 96  # of a thumbnail
Pictures = dict[str, NDArray[np.uint8]]  # by file name


def gallery(
    finder: CollisionFinder,
    sample: xr.Dataset,
    collisions: Mapping[str, Mapping[str, Collision]],
    in_colour: list[bool],
) -> tuple[xr.Dataset, Pictures]:
    """`collisions` has each descriptor's pairs, and `in_colour` says which were shown colour."""
    shape = (len(collisions), len(PAIRS), 2)
    thumbnail = np.zeros((*shape, SIDE, SIDE, 3), np.uint8)
    value, change = np.full(shape, np.nan), np.full(shape[:2], np.nan)
    position, case = np.zeros(shape, int), np.zeros(shape[:2], int)
    source, file = np.full((2, *shape), "", object)
    pictures: Pictures = {}
    for d, (name, found) in enumerate(collisions.items()):
        for pair, collision in found.items():
            at = (d, PAIRS.index(pair))
            position[at], case[at] = (collision.first, collision.second), collision.case
            value[at], change[at] = collision.values, collision.change
            for member, picture in enumerate(finder.pictures(collision, in_colour[d])):
                file[at][member] = f"{d + 1}-{_file_stem(name)}-{pair}-{'ab'[member]}.png"
                pictures[file[at][member]] = picture
                thumbnail[at][member] = _thumbnail(picture)
                source[at][member] = describe(sample, position[at][member])
    dims = ("descriptor", "pair", "member")
    shown: Any = ((*dims, "y", "x", "rgb"), thumbnail)
    variables = {
        "collision_picture": shown if any(in_colour) else (shown[0][:-1], thumbnail[..., 0]),
        "collision_value": (dims, value),
        "collision_change": (dims[:2], change),
        "collision_map": (dims, position),
        "collision_case": (dims[:2], case),
        "collision_source": (dims, source),
        "collision_file": (dims, file),
    }
    return xr.Dataset(variables, {"pair": list(PAIRS)}), pictures


def _file_stem(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:40]


def _thumbnail(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    small = Image.fromarray(picture).resize((SIDE, SIDE), Image.Resampling.BOX)
    return np.asarray(small.convert("RGB"))
