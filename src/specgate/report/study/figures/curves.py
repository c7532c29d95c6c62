"""Response against strength

The mean absolute change of each descriptor, in units of its spread across maps. The scale is linear
up to 0.01 and logarithmic above. A panel leaves out the descriptors that are blind to it or fail,
and those with no spread to measure by.
"""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from specgate.report.study.figures.labels import shortened
from specgate.report.study.words import spoken
from specgate.report.style import label_values, new_figure

MARKERS = "os^Dv"
COLUMNS = 4


def draw(findings: xr.Dataset) -> Figure:
    names, spread = findings["descriptor"].values, findings["spread"].values
    # With no spread at all, as for a single map, the descriptors' own units are all there is.
    relative = (spread > 0).any()
    scale = np.where(spread > 0, spread, np.nan) if relative else np.ones(len(names))
    change = findings["mean_change"].values / scale[:, None]
    graded = findings["transformation"].values[findings["unit"].values != ""]
    styles: list[dict[str, Any]] = [
        {
            "color": colormaps["tab10"](i % 10),
            "marker": MARKERS[(i + i // 10) % len(MARKERS)],
            "linestyle": ["-", "--", ":", "-."][i // 10 % 4],
        }
        for i in range(len(names))
    ]

    figure = new_figure(5.6 + 0.16 * (len(names) // 4))
    panels = figure.subplots(-(-len(graded) // COLUMNS), COLUMNS, sharey=True).ravel()
    highest, drawn = 1.0, np.zeros(len(names), bool)
    for axes, kind in zip(panels, graded, strict=False):
        cases, column = findings["kind"].values == kind, findings.sel(transformation=kind)
        for i in np.flatnonzero(column["verdict"].values == "sensitive"):
            axes.plot(change[i, cases], **styles[i], markersize=3, linewidth=1, clip_on=False)
            highest = np.fmax.reduce(change[i, cases], initial=highest)
            drawn[i] |= np.isfinite(change[i, cases]).any()
        axes.set(title=spoken(kind), xlabel=column["unit"].item())
        label_values(axes.xaxis, findings["strength"].values[cases].tolist())
    for axes in panels[len(graded) :]:
        axes.remove()
    panels[0].set_yscale("symlog", linthresh=0.01, linscale=0.5)
    panels[0].set_ylim(0, 1.3 * highest)
    panels[0].yaxis.set_major_formatter("{x:g}")
    figure.supylabel(f"mean change, in {'spreads' if relative else 'its own units'}", size=8.5)
    keys = [Line2D([], [], **styles[i]) for i in np.flatnonzero(drawn)]
    figure.legend(keys, shortened(names[drawn]), loc="outside lower center", ncols=4)
    return figure
