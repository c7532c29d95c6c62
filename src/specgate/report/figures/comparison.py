"""The gap against the ridge

The gap is the most that the two decoded signals differ on any unit task. A large b hides all but
the strongest features, and as b falls the readouts use ever fainter ones. A gap near 1e-16 is
rounding. With several arrays, each curve is one X against its nearest Y, and the heat maps show
every pair, with a dot where no readout can tell the two apart.
"""

import math
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specgate.report.style import INK, log_axis, new_figure

MOST_NAMES = 16
NAME_LENGTH = 22


def draw(comparison: xr.Dataset) -> Figure:
    names = {side: _short(comparison[f"{side}_name"].values.tolist()) for side in "xy"}
    if comparison["gap"].size == 1:
        figure = new_figure(3.2)
        _curves(figure.subplots(), comparison, names)
        return figure
    figure = new_figure(6.4)
    above, below = figure.subfigures(2, height_ratios=[1.15, 1], squeeze=False).flat
    for axes, name, title in zip(above.subplots(1, 2), ("cka", "gap"), ("CKA", "gap"), strict=True):
        values = comparison[name].values
        top = 1 if name == "cka" or comparison.attrs["a"] == 1 else None
        image = axes.imshow(values, cmap="cividis", vmin=0, vmax=top, aspect="auto")
        above.colorbar(image, label=title)
        rows, columns = np.nonzero(~comparison["distinguishable"].values)
        axes.plot(columns, rows, "o", color="white", markeredgecolor=INK)
        for axis, side, turn in ((axes.yaxis, "x", 0), (axes.xaxis, "y", 90)):
            shown = _spaced(len(names[side]))
            axis.set_ticks(shown, [names[side][i] for i in shown], rotation=turn, size=7)
            axis.set_label_text(side.upper())
        axes.label_outer()
    _curves(below.subplots(), comparison, names)
    return figure


def _curves(axes: Axes, comparison: xr.Dataset, names: dict[str, list[str]]) -> None:
    ridges, gaps = comparison["sweep_b"].values, comparison["sweep_gap"].values
    drawable = (gaps > 0) & np.isfinite(gaps)
    lines, labels = [], []
    for i, j in enumerate(comparison["partner"].values):
        colour: Any = colormaps["viridis"](0.9 * i / max(1, len(gaps) - 1))
        lines += axes.plot(ridges[i], np.where(drawable[i], gaps[i], np.nan), color=colour)
        labels.append(f"{names['x'][i]} and {names['y'][j]}")
    shown = _spaced(len(lines))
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


def _short(names: list[str]) -> list[str]:
    """Without the file's name if all share it, and cut from the left to fit."""
    if len(names) > 1 and len({name.partition(":")[0] for name in names}) == 1:
        names = [name.partition(":")[2] or name for name in names]
    return [name if len(name) <= NAME_LENGTH else f"…{name[1 - NAME_LENGTH :]}" for name in names]


def _spaced(count: int) -> range:
    return range(0, count, math.ceil(count / MOST_NAMES))
