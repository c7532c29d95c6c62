"""Each descriptor's value on each map."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from specgate.aliases import Maps
from specgate.blindspots.observations import Rows, as_dataset
from specgate.descriptors.group import Group
from specgate.sources.index import Status, as_floats
from specgate.sources.indexed import IndexedMaps

VARIABLES = {
    "value": (("descriptor",), "the descriptor's value, or a vector's norm; NaN if it has none"),
    "failure": ((), "what went wrong"),
}


class Measurer:
    """The stage that measures every map, whole. One that is not finite gets no value."""

    doing, unit = "measuring", "batch"

    def __init__(self, maps: IndexedMaps, groups: Sequence[Group]) -> None:
        self.maps, self.groups, self.batches = maps, groups, range(maps.batch_count)
        self._finite = maps.index["status"].values != Status.NOT_FINITE

    def __call__(self, batch: int, stored: Maps) -> list[Rows]:
        positions = self.maps.positions(batch)
        finite = self._finite[positions]
        usable = stored if finite.all() else stored[finite]
        shown = {color: as_floats(usable, color) for color in {g.color for g in self.groups}}
        measured = []
        for group in self.groups:
            readings = group(shown[group.color])
            rows = {
                "map": np.arange(positions.start, positions.stop),
                "value": np.full((len(stored), len(group.names)), np.nan),
            }
            rows["value"][finite] = readings.values
            if group.can_fail:
                rows["failure"] = np.full(len(stored), "", object)
                rows["failure"][finite] = readings.failures
            measured.append(rows)
        return measured

    def dataset(self, rows: Rows, number: int) -> xr.Dataset:
        names = ("descriptor", self.groups[number].names, {"long_name": "descriptor"})
        return as_dataset("Descriptors' values", rows, VARIABLES, descriptor=names)
