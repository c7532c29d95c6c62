"""Each descriptor's value on each map."""

import numpy as np
import xarray as xr

from specgate.descriptors.panel import Panel
from specgate.experiments.observations import observations
from specgate.sources.collection import Status


def run(maps: xr.DataArray, panel: Panel) -> xr.Dataset:
    """A map that is not finite is shown to no descriptor."""
    finite = maps["status"].values != Status.NOT_FINITE
    values, failures = np.full((len(maps), len(panel.names)), np.nan), np.full(len(maps), "", "O")
    values[finite], failures[finite] = panel(maps.values if finite.all() else maps.values[finite])
    return observations(
        "Descriptors' values",
        maps,
        {"descriptor": (panel.names, "descriptor")},
        value=(values, "the descriptor's value; NaN if it has none"),
        **({"failure": (failures, "what went wrong")} if panel.foreign else {}),
    )
