"""The blind-spot matrix

A descriptor is blind to a transformation if no map moved it by more than rounding explains. That is
vacuous if the maps did not change, or the descriptor is the same on all of them. Where it sees one,
the number is the median effect over the maps, each at the strength that moves it most: the change,
in units of the descriptor's spread across maps. A star marks a cell in which some maps failed.
"""

import math
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from specgate.report.labels import shortened
from specgate.report.study import words
from specgate.report.study.figures.grid import Tile, effect_tile, grid

TILES = {
    "blind": Tile("blind", "#17405e", "white"),
    "vacuously blind": Tile("(blind)", "#c4ced6"),
    "sees negligibly": Tile("≈0", "#7fb2d6"),
    "fails": Tile("fails", "#a01a58", "white"),
}


def draw(findings: xr.Dataset) -> Figure:
    rows = [words.cells(row) for row in words.rows(findings).values()]
    columns = [words.spoken(cell.transformation, cell.caveat) for cell in rows[0]]
    present = {words.verdict(cell) for row in rows for cell in row}
    negligible = f"≈0: sees negligibly, under {findings.attrs['negligible']:g}"
    keys = {"sees negligibly": negligible}
    legend = {keys.get(kind, kind): tile.fill for kind, tile in TILES.items() if kind in present}
    if "sees" in present:
        legend["sees, with this median effect"] = effect_tile(1).fill
    tiles = [[_tile(cell) for cell in row] for row in rows]
    return grid(shortened(findings["descriptor"].values), shortened(columns, 34), tiles, legend)


def _tile(cell: Any) -> Tile:
    if (verdict := words.verdict(cell)) != "sees":
        tile = TILES[verdict]
    elif math.isnan(cell.median_effect):
        tile = effect_tile(1)._replace(text="sees")
    else:
        tile = effect_tile(max(cell.median_effect, 1e-300))  # some map moved it, so never 0
    partly = cell.failed_maps and verdict != "fails"
    return tile._replace(text=f"{tile.text}*") if partly else tile
