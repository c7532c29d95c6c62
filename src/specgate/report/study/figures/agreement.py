"""Rank correlation

Spearman's correlation between descriptors, over all usable maps. Near 1 or −1, one descriptor tells
what the other would. Vectors, metrics of two images and constants have no ranking.
"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from specgate.report.labels import shortened
from specgate.report.style import INK, new_figure

MOST_LABELLED = 18


def draw(findings: xr.Dataset) -> Figure:
    names, matrix = shortened(findings["descriptor"].values), findings["rank_correlation"].values
    lower = np.tri(len(names), dtype=bool)

    figure = new_figure(min(7, 1.8 + 0.24 * len(names)))
    axes = figure.subplots()
    shown = np.where(lower, matrix, np.nan)
    image = axes.imshow(shown, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
    figure.colorbar(image, label="rank correlation", shrink=0.7)
    for row, column in np.argwhere(lower) if len(names) <= MOST_LABELLED else ():
        value = matrix[row, column]
        text = "–" if np.isnan(value) else f"{value:z.2f}".replace("-", "−")
        ink = "white" if abs(value) > 0.6 else INK
        axes.text(column, row, text, c=ink, size=6.5, ha="center", va="center", in_layout=False)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
