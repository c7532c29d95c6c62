"""The collection of generated maps."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from specgate.errors import UserError
from specgate.sources.families import FAMILIES, PARAMETERS, grid

PART_PIXELS = 2**18


def generate(
    *,
    size: int,
    realizations: int,
    seed: int,
    seed_stride: int,
    families: list[str],
    parameters: Mapping[str, Mapping[str, Any]],
) -> Iterator[xr.Dataset]:
    """The collection, in parts. A map keeps its index and seed whichever families are left out."""
    step = max(1, PART_PIXELS // size**2)
    for family in families:
        f = list(FAMILIES).index(family)
        for start in range(0, realizations, step):
            r = np.arange(start, min(start + step, realizations))
            part = _realize(family, seed + seed_stride * f + r, size, parameters.get(family, {}))
            yield part.assign_coords(
                map=("map", realizations * f + r, {"long_name": "map index m"}),
                family=("map", np.full(len(r), family), {"long_name": "generating family"}),
                realization=("map", r, {"long_name": "realization r within the family"}),
            )


def _realize(family: str, seeds: Any, size: int, ranges: Mapping[str, Any]) -> xr.Dataset:
    draws = [FAMILIES[family](np.random.default_rng(seed), size, **ranges) for seed in seeds]
    if unlisted := draws[0].parameters.keys() - PARAMETERS.keys():
        raise ValueError(f"add {unlisted} to PARAMETERS, or they would not be stored")
    raw = np.array([draw.raw for draw in draws])
    if (flat := np.ptp(raw, axis=(1, 2)) < 1e-150).any():
        raise UserError(
            f"the {family} map of seed {seeds[flat][0]} is flat and cannot be standardized; "
            f"change generated.size or generated.parameters.{family}"
        )
    centered = raw - raw.mean(axis=(1, 2), keepdims=True)
    maps = centered / np.sqrt(np.square(centered).mean(axis=(1, 2), keepdims=True))
    drawn = {
        name: ("map", [float(d.parameters.get(name, np.nan)) for d in draws], {"long_name": about})
        for name, about in PARAMETERS.items()
    }
    steps = grid(size)[0].ravel()
    return xr.Dataset(
        {
            "maps": (("map", "y", "x"), maps, {"long_name": "standardized map F"}),
            "raw": (("map", "y", "x"), raw, {"long_name": "raw map R"}),
            "seed": ("map", seeds, {"long_name": "seed of the map's generator"}),
            **drawn,
        },
        coords={
            "y": ("y", steps, {"long_name": "position down the rows"}),
            "x": ("x", steps, {"long_name": "position along the columns"}),
        },
        attrs={"title": "Generated maps"},
    )
