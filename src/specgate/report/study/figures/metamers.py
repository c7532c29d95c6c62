"""Metamers

For each descriptor, the start was changed as little as could be found, until it had the target's
value. The error is the mismatch that is left, over that of the start. Both maps were first brought
to one size, of at most 128 pixels a side. The three pictures share one grey scale, and are drawn
square.
"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from specgate.report.labels import shortened
from specgate.report.study.figures.sheet import sheet
from specgate.report.study.words import number

# In units of a picture's side.
STEP, BLOCK, ROW = 1.03, 3.35, 1.55


def draw(findings: xr.Dataset) -> Figure:
    names = shortened(findings["descriptor"].values, 28)
    images, values, errors, converged = (
        findings[f"metamer_{key}"].values for key in ("image", "value", "error", "converged")
    )
    figure, axes = sheet(2 * BLOCK - 0.25, -(-len(names) // 2) * ROW)
    for d, name in enumerate(names):
        left, top = d % 2 * BLOCK, d // 2 * ROW + 0.2
        axes.text(left, top - 0.06, name, weight="bold")
        if np.isnan(errors[d]):
            axes.text(left, top + 0.5, "no metamer could be tried", c="0.4", size=7)
            continue
        outcome = f"error {number(errors[d], 2)}" + ("" if converged[d] else ", not converged")
        axes.text(left + 2 * STEP + 1, top - 0.06, outcome, ha="right", size=7)
        low, high = images[d].min(), images[d].max()
        levels = images[d] if low >= 0 and high <= 1 else (images[d] - low) / (high - low)
        for k, role in enumerate(findings["role"].values):
            x = left + k * STEP
            axes.imshow(levels[k], extent=(x, x + 1, top + 1, top), aspect="auto")
            caption = role if np.isnan(values[d, k]) else f"{role}\n{number(values[d, k], 6)}"
            axes.text(x, top + 1.04, caption, va="top", size=6.5)
    return figure
