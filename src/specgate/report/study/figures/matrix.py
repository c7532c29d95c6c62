"""The blind-spot matrix

Dark cells are blind spots: no map moved the descriptor by more than rounding explains. In brackets
the blindness is vacuous, because the maps did not change or the descriptor is the same on all of
them. A number is the median change over the maps, each at the strength that moves it most, in
units of the descriptor's spread across maps.
"""

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from specgate.report.study.figures.labels import shortened
from specgate.report.study.words import cell_text, cells, spoken
from specgate.report.style import INK, new_figure

# The colours of a cell and of its text.
KINDS = {"blind": ("#17405e", "white"), "(blind)": ("#c4ced6", INK), "fails": ("#a01a58", "white")}


def draw(findings: xr.Dataset) -> Figure:
    names, kinds = findings["descriptor"].values, findings["transformation"].values
    decades = np.log10(np.nan_to_num(findings["median_effect"].values, nan=0.1).clip(0.01, 10))
    colours = colormaps["Oranges"](0.04 + 0.17 * (decades + 2))

    figure = new_figure(1.05 + 0.27 * len(names))
    axes = figure.subplots()
    for row in range(len(names)):
        for column, cell in enumerate(cells(findings.isel(descriptor=row))):
            text = cell_text(cell)
            fill, ink = KINDS.get(text, (colours[row, column], INK))
            colours[row, column] = to_rgba(fill)
            axes.text(column, row, text, c=ink, size=7, ha="center", va="center", in_layout=False)
    edges = (np.arange(count + 1) - 0.5 for count in (len(kinds), len(names)))
    axes.pcolormesh(*edges, colours, edgecolor="white", linewidth=1)
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    labels = [spoken(kind) for kind in kinds]
    axes.set_xticks(range(len(kinds)), labels, rotation=55, ha="left", va="center")
    for label in axes.get_xticklabels():
        label.set(rotation_mode="anchor")
    axes.set_yticks(range(len(names)), shortened(names))
    axes.tick_params(length=0, pad=5)
    axes.spines[:].set_visible(False)
    return figure
