"""Values in each layer

The median, the middle half and the middle 90% of each descriptor's values, over the maps that are
not flat. The last panel has the share of maps that are. Images count as one layer.
"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from specgate.report.labels import shortened
from specgate.report.style import INK, new_figure

COLUMNS = 4
MOST_LAYERS = 16
BLUE = "#0072b2"


def draw(findings: xr.Dataset) -> Figure:
    stride = -(-findings.sizes["layer"] // MOST_LAYERS)
    findings = findings.isel(layer=slice(None, None, stride))
    names, layers = (shortened(findings[key].values, 20) for key in ("descriptor", "layer"))
    rows, y = len(names) // COLUMNS + 1, np.arange(len(layers))

    figure = new_figure(rows * (0.75 + 0.13 * len(layers)))
    panels = figure.subplots(rows, COLUMNS, sharey=True).ravel()
    for axes, name, quantiles in zip(
        panels, names, findings["distribution"].values.T, strict=False
    ):
        lowest, low, median, high, highest = quantiles
        axes.hlines(y, lowest, highest, color=BLUE, linewidth=1)
        axes.hlines(y, low, high, color=BLUE, linewidth=5)
        axes.plot(median, y, "|", color=INK, markersize=8)
        axes.set_title(name)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.xaxis.set_major_formatter("{x:g}")
        if np.isnan(quantiles).all():
            axes.set_xticks([])
            axes.text(0.5, 0.5, "no values", c="0.4", ha="center", transform=axes.transAxes)
    flat = findings["count"].sel(status="flat") / findings["count"].sum("status")
    last = panels[len(names)]
    bars = last.barh(y, flat.values, 0.5, color="#d55e00")
    last.bar_label(bars, fmt="{:.1%}", padding=3, size=7)
    last.set(title="share of flat maps", xlim=(0, 1), ylim=(len(layers) - 0.4, -0.6))
    last.xaxis.set_major_formatter(PercentFormatter(1))
    last.set_yticks(y, layers)
    for axes in panels[len(names) + 1 :]:
        axes.remove()
    if stride > 1:
        figure.suptitle(f"One layer in {stride} is shown", size=8.5)
    return figure
