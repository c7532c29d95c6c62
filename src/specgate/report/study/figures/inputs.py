"""When the input changes

The image was transformed before the model's own preprocessing, and the network run again. A number
is the median effect over all channels and images, in units of the descriptor's spread in that
layer.
"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from specgate.report.labels import shortened
from specgate.report.study.figures.grid import effect_tile, grid
from specgate.report.study.figures.matrix import TILES
from specgate.report.study.words import spoken

MOST_ROWS = 80


def draw(findings: xr.Dataset) -> Figure:
    count = findings.sizes["layer"]
    most = max(2, MOST_ROWS // findings.sizes["descriptor"])
    shown = findings.isel(layer=np.unique(np.linspace(0, count - 1, most).round().astype(int)))
    names, layers = (shortened(shown[key].values, 20) for key in ("descriptor", "layer"))
    columns = shortened([spoken(kind) for kind in shown["input_transformation"].values])
    median, moved = (
        shown[key].transpose("descriptor", ...).values.reshape(-1, len(columns))
        for key in ("input_median_effect", "input_share_moved")
    )
    tiles = [
        [TILES["blind"] if share == 0 else effect_tile(e) for e, share in zip(*row, strict=True)]
        for row in zip(median, moved, strict=True)
    ]
    rows = [f"{name} in {layer}" for name in names for layer in layers]
    figure = grid(rows, columns, tiles, breaks=range(len(layers), len(rows), len(layers)))
    if len(layers) < count:
        figure.text(0.01, 0.995, f"{len(layers)} of {count} layers", size=7, va="top")
    return figure
