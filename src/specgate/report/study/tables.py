"""maps.csv and blind_spots.csv."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from specgate.report.table import write_csv
from specgate.sources.collection import ABSENT, PLACES, Status

ROWS_AT_A_TIME = 10_000


def write_maps(path: Path, index: xr.Dataset, panels: Sequence[xr.Dataset]) -> None:
    """A row for each map: where it is from, its size and status, and each descriptor's value."""
    sources, layers = index["source_name"].values, index["layer_name"].values
    statuses = np.array([status.name.lower() for status in Status])

    def rows() -> Iterator[tuple[Any, ...]]:
        for start in range(0, index.sizes["map"], ROWS_AT_A_TIME):
            cut = slice(start, start + ROWS_AT_A_TIME)
            part = {key: index[key][cut].values for key in index.data_vars}
            columns = [
                sources[part["source"]],
                layers[part["layer"]],
                *(np.where(part[key] == ABSENT, "", part[key].astype(str)) for key in PLACES),
                part["height"],
                part["width"],
                statuses[part["status"]],
                *(column for panel in panels for column in panel["value"][cut].values.T),
            ]
            yield from zip(*(column.tolist() for column in columns), strict=True)

    names = [str(name) for panel in panels for name in panel["descriptor"].values]
    write_csv(path, ["source", "layer", *PLACES, "height", "width", "status", *names], rows())


def write_blind_spots(path: Path, findings: xr.Dataset) -> None:
    """A row for each cell of the matrix."""
    axes = ("descriptor", "transformation")
    keys = [key for key, variable in findings.data_vars.items() if variable.dims == axes]
    table = findings[keys].to_dataframe(axes)[keys].reset_index()
    write_csv(path, list(table), table.itertuples(index=False))
