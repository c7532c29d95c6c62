"""Maps that look different and get the same value

For each descriptor, the first pair is a map and the most unlike of the transformed copies that it
is blind to. The second is the most unlike two maps, as they are, whose values lie within 1% of the
spread. Each picture is drawn square, from black at its lowest value to white at its highest.
"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from specgate.report.study.figures.labels import shortened
from specgate.report.study.words import spoken
from specgate.report.style import PAGE_WIDTH

# In units of a picture's side.
STEP, PAIR, BLOCK, ROW = 1.03, 2.2, 4.6, 1.55


def draw(findings: xr.Dataset) -> Figure:
    names = shortened(findings["descriptor"].values, 40)
    pictures, values = findings["collision_picture"].values, findings["collision_value"].values
    kinds = findings["kind"].values[findings["collision_case"].values]
    fails = (findings["verdict"] == "fails").all("transformation").values
    width, height = 2 * BLOCK - 0.3, -(-len(names) // 2) * ROW

    # One axes for all: fifty of them would take seconds to lay out.
    figure = Figure((PAGE_WIDTH, PAGE_WIDTH * height / width))
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    for d, name in enumerate(names):
        left, top = d % 2 * BLOCK, d // 2 * ROW + 0.25
        axes.text(left, top - 0.07, name, weight="bold")
        if fails[d]:
            axes.text(left, top + 0.5, "fails, so no pairs are shown", c="0.4", size=7)
            continue
        for p, x in enumerate((left, left + PAIR)):
            if np.isnan(values[d, p]).any():
                missing = ["no blind spot\nchanges the picture", "no two maps\nare this close"][p]
                axes.text(x + STEP, top + 0.5, missing, ha="center", va="center", c="0.4", size=7)
                continue
            for member, picture in enumerate(pictures[d, p]):
                extent = (x + member * STEP, x + member * STEP + 1, top + 1, top)
                axes.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=extent, aspect="auto")
            first, second = (f"{value:.4g}".replace("-", "−") for value in values[d, p])
            caption = f"{first} and {second}" if p else f"{first}, {spoken(kinds[d, p])}"
            axes.text(x, top + 1.05, caption, va="top", size=6.5)
    axes.set(xlim=(-0.02, width), ylim=(height, 0))
    return figure
