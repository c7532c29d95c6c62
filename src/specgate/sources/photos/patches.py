"""The collections of whole photographs and of their patches."""

from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from specgate.aliases import Floats
from specgate.transforms.arrangement import cut_into_patches


def collect(averaged: list[Path], side: int) -> dict[str, xr.Dataset]:
    """Patches run through each photograph in row-major order, and are not standardized."""
    names = np.array([path.stem for path in averaged])
    photos = np.array([np.load(path) for path in averaged])
    patches = np.array([cut_into_patches(photo, side) for photo in photos])
    photo, row, column = np.indices(patches.shape[:3]).reshape(3, -1)
    cut = _collection("Patches of the photographs", patches.reshape(-1, side, side), names[photo])
    return {
        "photos": _collection("Whole photographs", photos, names),
        "patches": cut.assign_coords(
            top=("map", side * row, {"long_name": "first row of the patch"}),
            left=("map", side * column, {"long_name": "first column of the patch"}),
        ),
    }


def _collection(title: str, maps: Floats, names: NDArray[np.str_]) -> xr.Dataset:
    return xr.Dataset(
        {"maps": (("map", "y", "x"), maps, {"long_name": "grey level, from 0 to 1"})},
        coords={
            "map": ("map", np.arange(len(maps)), {"long_name": "map index m"}),
            "photo": ("map", names, {"long_name": "photograph"}),
            "y": ("y", np.arange(maps.shape[1]), {"long_name": "row"}),
            "x": ("x", np.arange(maps.shape[2]), {"long_name": "column"}),
        },
        attrs={"title": title},
    )
