"""The channels that react most

For each descriptor, of all channels of all layers, those whose effect is largest on average over
the transformations of the input. A number is the median effect over the images.
"""

import xarray as xr
from matplotlib.figure import Figure

from specgate.report.labels import shortened
from specgate.report.study.figures.grid import effect_tile, grid
from specgate.report.study.tables import most_reactive
from specgate.report.study.words import spoken

MOST_ROWS = 40


def draw(findings: xr.Dataset) -> Figure:
    names = shortened(findings["descriptor"].values, 20)
    layers = shortened(findings["channel_layer"].values, 20)
    numbers, effects = findings["channel_number"].values, findings["channel_effect"].values
    columns = shortened([spoken(kind) for kind in findings["input_transformation"].values])
    each = max(2, min(10, MOST_ROWS // len(names)))
    rows: list[str] = []
    tiles, breaks = [], []
    for d, name in enumerate(names):
        breaks.append(len(rows))
        for channel in most_reactive(effects[:, d], each):
            rows.append(f"{name} in {layers[channel]}, channel {numbers[channel]}")
            tiles.append([effect_tile(effect) for effect in effects[channel, d]])
    if not rows:
        rows, tiles = ["no channel has an effect"], [[effect_tile(float("nan"))] * len(columns)]
    return grid(rows, columns, tiles, breaks=breaks[1:])
