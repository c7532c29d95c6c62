"""Maps that look different and get the same value

For each descriptor, the first pair is a map and the most unlike of the transformed copies that it
is blind to. The second is the most unlike two maps, as they are, whose values lie within 1% of the
spread. Both values stand below a pair. Each picture is drawn square; one that does not lie between
black and white is stretched from its lowest value to its highest.
"""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from specgate.report.labels import shortened
from specgate.report.study.figures.sheet import sheet
from specgate.report.study.words import case_name, collision_values

# In units of a picture's side.
STEP, PAIR, BLOCK, ROW = 1.03, 2.2, 4.6, 1.72
AS_THEY_ARE: dict[str, Any] = {"aspect": "auto", "interpolation": "none"}  # quickest in a PDF
MISSING = ["no blind spot\nchanges the picture", "no such pair\nwas found"]


def draw(findings: xr.Dataset) -> Figure:
    names = shortened(findings["descriptor"].values, 40)
    pictures, cases = findings["collision_picture"].values, findings["collision_case"].values
    found = ~np.isnan(findings["collision_change"].values)
    fails = (findings["verdict"] == "fails").all("transformation").values
    figure, axes = sheet(2 * BLOCK - 0.3, -(-len(names) // 2) * ROW)
    for d, name in enumerate(names):
        left, top = d % 2 * BLOCK, d // 2 * ROW + 0.25
        axes.text(left, top - 0.07, name, weight="bold")
        if fails[d]:
            axes.text(left, top + 0.5, "fails, so no pairs are shown", c="0.4", size=7)
            continue
        for p, x in enumerate((left, left + PAIR)):
            if not found[d, p]:
                axes.text(
                    x + STEP, top + 0.5, MISSING[p], ha="center", va="center", c="0.4", size=7
                )
                continue
            for member, picture in enumerate(pictures[d, p]):
                extent = (x + member * STEP, x + member * STEP + 1, top + 1, top)
                axes.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=extent, **AS_THEY_ARE)
            lines = [collision_values(findings, d, p)]
            how = case_name(findings, cases[d, p]) if cases[d, p] else "within 1% of the spread"
            lines += shortened([how], 40)
            axes.text(x, top + 1.05, "\n".join(lines), va="top", size=6)
    return figure
