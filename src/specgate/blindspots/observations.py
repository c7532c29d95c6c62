"""What an audit's stages measure on each map: plain arrays, which become a dataset once joined."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import xarray as xr
from numpy.typing import NDArray

Rows: TypeAlias = dict[str, NDArray[Any]]  # every array has a row for each map
Variables: TypeAlias = Mapping[str, tuple[tuple[str, ...], str]]  # axes after `map`; long name


class Stage(Protocol):
    """Work on batches of maps, each of which can be done alone, in any process."""

    doing: str
    unit: str

    @property
    def batches(self) -> Sequence[int]: ...

    def read(self, batch: int) -> Any:
        """The batch's pixels. Only the caller's thread reads."""

    def __call__(self, batch: int, stored: Any) -> list[Rows]:
        """What each group of descriptors gives on one batch, whose pixels are `stored`."""

    def dataset(self, rows: Rows, number: int) -> xr.Dataset:
        """The rows of the group with this number, labelled."""


def joined(parts: Iterable[Rows]) -> Rows:
    every = list(parts)
    return {name: np.concatenate([part[name] for part in every]) for name in every[0]}


def as_dataset(title: str, rows: Rows, variables: Variables, **coords: Any) -> xr.Dataset:
    data = {
        name: (("map", *axes), rows[name], {"long_name": long_name})
        for name, (axes, long_name) in variables.items()
        if name in rows
    }
    positions = ("map", rows["map"], {"long_name": "map index"})
    return xr.Dataset(data, {"map": positions, **coords}, {"title": title})
