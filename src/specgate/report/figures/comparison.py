"""The gap against the ridge

The gap is the most that the two decoded signals differ on any unit task. A large b hides all but
the strongest features, and as b falls the readouts use ever fainter ones. A gap near 1e-16 is
rounding. With several layers, each curve is one X against its nearest Y: one that matches, or else
the one with the highest plain CKA.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.figure import Figure

from specgate.report.figures import layer_pairs
from specgate.report.style import log_axis, new_figure


def drawings() -> dict[str, Callable[..., Figure]]:
    return {"similarity": layer_pairs.draw, "gap": draw}


def draw(comparison: xr.Dataset) -> Figure:
    names = {side: layer_pairs.axis_names(comparison, side)[1] for side in "xy"}
    shown = layer_pairs.spaced(len(names["x"]))
    figure = new_figure(max(3.0, 0.8 + 0.15 * len(shown)))
    axes = figure.subplots()
    ridges, gaps = comparison["sweep_b"].values, comparison["sweep_gap"].values
    drawable = (gaps > 0) & np.isfinite(gaps)
    lines, labels = [], []
    for i, j in enumerate(comparison["partner"].values):
        colour: Any = colormaps["viridis"](0.9 * i / max(1, len(gaps) - 1))
        lines += axes.plot(ridges[i], np.where(drawable[i], gaps[i], np.nan), color=colour)
        labels.append(f"{names['x'][i]} and {names['y'][j]}")
    lines, labels = [lines[i] for i in shown], [labels[i] for i in shown]
    if ridges.min() <= (b := comparison.attrs["b"]) <= ridges.max():
        lines.append(axes.axvline(b, color="grey", linestyle=":"))
        labels.append(f"b = {b:g}")
    axes.set(xlabel="ridge b", ylabel="gap between the decoded signals")
    axes.set_xlim(ridges.min(), ridges.max())
    log_axis(axes.xaxis)
    if drawable.any():
        log_axis(axes.yaxis)
    else:
        axes.set_title("The gap is exactly zero at every b")
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7)
    return figure
