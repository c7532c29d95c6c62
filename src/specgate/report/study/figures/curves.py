"""Response against strength

The mean effect on each descriptor: its change, in units of its spread across maps. The scale is
linear up to 0.01 and logarithmic above. There is a panel for each transformation that some
descriptor sees, with those that do.
"""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from specgate.report.labels import shortened
from specgate.report.study.words import spoken
from specgate.report.style import label_values, new_figure

MARKERS = "os^Dv"
COLUMNS = 4


def draw(findings: xr.Dataset) -> Figure:
    names, kinds = findings["descriptor"].values, findings["kind"].values
    effects = findings["mean_change"].values / findings["scale"].values[:, None]
    every = findings["transformation"].values.tolist()
    seen = np.compress((findings["verdict"].values == "sensitive").any(axis=0), every).tolist()
    # The strength of a flip is only its axis.
    graded = [kind for kind in seen if (kinds == kind).sum() > 1 and kind != "flip"]
    graded = graded or seen or every[:1]
    rows, columns = -(-len(graded) // COLUMNS), min(COLUMNS, len(graded))

    figure = new_figure(0.4 + 1.7 * rows + 0.16 * (len(names) // 4))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    highest, drawn = 1.0, np.zeros(len(names), bool)
    titles = shortened(map(spoken, graded), 20)
    for axes, kind, title in zip(panels, graded, titles, strict=False):
        cases, column = kinds == kind, findings.sel(transformation=kind)
        for i in np.flatnonzero(column["verdict"].values == "sensitive"):
            axes.plot(effects[i, cases], **_style(i), markersize=3, linewidth=1, clip_on=False)
            highest = np.fmax.reduce(effects[i, cases], initial=highest)
            drawn[i] |= np.isfinite(effects[i, cases]).any()
        axes.set(title=title, xlabel=shortened([column["unit"].item() or "strength"])[0])
        label_values(axes.xaxis, findings["strength"].values[cases].tolist())
    for axes in panels[len(graded) :]:
        axes.remove()
    panels[0].set_yscale("symlog", linthresh=0.01, linscale=0.5)
    panels[0].set_ylim(0, 1.3 * highest)
    panels[0].yaxis.set_major_formatter("{x:g}")
    for axes in panels[: len(graded)]:
        axes.minorticks_off()
    figure.supylabel("mean effect", size=8.5)
    if drawn.any():
        keys = [Line2D([], [], **_style(i)) for i in np.flatnonzero(drawn)]
        figure.legend(keys, shortened(names[drawn]), loc="outside lower center", ncols=4)
    return figure


def _style(number: int | np.intp) -> dict[str, Any]:
    return {
        "color": colormaps["tab10"](number % 10),
        "marker": MARKERS[(number + number // 10) % len(MARKERS)],
        "linestyle": ["-", "--", ":", "-."][number // 10 % 4],
    }
