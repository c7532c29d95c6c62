"""How alike the layers are

Every number is 1 at best and about 0 by chance, whatever either side's scale. With several layers,
a frame marks the Y that each X is most like, a cross a CKA that is not above chance, and a dot or
an equals sign a pair that no readout can tell apart. With one pair, the bars are 95% intervals, and
shuffled stimuli stay within the grey 95% of the time.
"""

import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from specgate.report.comparison_words import LEVEL, layer_names
from specgate.report.labels import shortened
from specgate.report.style import INK, new_figure

MEASURES = {
    "cka_unbiased": "unbiased CKA",
    "rsa": "RSA",
    "y_from_x": "Y predicted from X",
    "x_from_y": "X predicted from Y",
}
MOST_NAMES = 24
MOST_NUMBERED = 12  # columns or rows whose cells have room for their values


def draw(comparison: xr.Dataset) -> Figure:
    # A selection, such as `.sel(x="layer1")`, may have dropped a dimension.
    comparison = comparison.expand_dims([dim for dim in "xy" if dim not in comparison.dims])
    comparison = comparison.transpose("x", "y", ...)
    if comparison["rsa"].size == 1:
        return _intervals(comparison.squeeze())
    (x_source, x_names), (y_source, y_names) = (axis_names(comparison, side) for side in "xy")
    slant = 0.045 * max(map(len, y_names))  # inches that the labels under the panels take
    figure = new_figure(0.9 + slant + 2 * (0.3 + min(max(0.24 * len(x_names), 0.45), 2.9)))
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, (name, title) in zip(panels.flat, MEASURES.items(), strict=True):
        image = _heat_map(axes, comparison, name)
        axes.set_title(title)
        rows, columns = spaced(len(x_names)), spaced(len(y_names))
        axes.set_yticks(rows, [x_names[i] for i in rows], size=7)
        slanted = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(columns, [y_names[j] for j in columns], size=7, **slanted)
        axes.label_outer(remove_inner_ticks=True)
    figure.colorbar(image, ax=panels, aspect=30, pad=0.02)
    figure.supylabel(f"X: {x_source}" if x_source else "X", size=8.5)
    figure.supxlabel(f"Y: {y_source}" if y_source else "Y", size=8.5)
    return figure


def axis_names(comparison: xr.Dataset, side: str) -> tuple[str, list[str]]:
    """The side's file or model, and short labels that tell its layers apart."""
    names = comparison[side].values.tolist()
    source, layers = layer_names(names)
    return shortened([source], 36)[0], shortened([layers[name] for name in names])


def spaced(count: int) -> range:
    return range(0, count, math.ceil(count / MOST_NAMES))


def _heat_map(axes: Axes, comparison: xr.Dataset, name: str) -> AxesImage:
    values = comparison[name].values
    image = axes.imshow(values, cmap="cividis", vmin=0, vmax=1, aspect="auto")
    axes.spines[:].set_visible(False)
    is_cka, is_numbered = name == "cka_unbiased", max(values.shape) <= MOST_NUMBERED
    same = ~(comparison["distinguishable"] | comparison["vacuous"]).values & is_cka
    by_chance = (comparison["cka_adjusted_p"] > LEVEL).values & is_cka
    if is_numbered:
        size = 8 if values.shape[1] <= 7 else 5.5
        for (i, j), value in np.ndenumerate(values):
            text = "–" if np.isnan(value) else f"{value:z.2f}".replace("0.", ".").replace("-", "−")
            text = "=" if same[i, j] else f"×\n{text}" if by_chance[i, j] else text
            colour = "white" if value < 0.55 else INK
            axes.text(j, i, text, ha="center", va="center", size=size, c=colour, linespacing=0.8)
    else:
        size = min(4, 100 / max(values.shape))
        axes.plot(*np.nonzero(same.T), "o", color=INK, markersize=size)
        axes.plot(*np.nonzero(by_chance.T), "x", color="white", markersize=size, mew=size / 6)
    if is_cka and values.shape[1] > 1:
        for i, j in enumerate(np.nan_to_num(values, nan=-2).argmax(axis=1)):
            if not (by_chance[i, j] or np.isnan(values[i, j])):
                frame = Rectangle((j - 0.5, i - 0.5), 1, 1, fill=False, color="#d55e00")
                axes.add_patch(frame).set(clip_on=False, linewidth=1.2 if is_numbered else 0.6)
    return image


def _intervals(pair: xr.Dataset) -> Figure:
    figure = new_figure(1.8)
    axes = figure.subplots()
    for row, name in enumerate(MEASURES):
        stem = name.removesuffix("_unbiased")
        value, low, high, chance = (
            float(pair.get(key, np.nan))
            for key in (name, f"{stem}_low", f"{stem}_high", f"{stem}_chance")
        )
        axes.barh(row, np.nan_to_num(chance), height=0.6, color="0.85")
        axes.plot([low, high], [row, row], color="#0072b2", clip_on=False)
        axes.plot(value, row, "o", color="#0072b2", clip_on=False)
        if np.isnan(value):
            axes.text(0.5, row, "undefined", ha="center", va="center", color="0.4")
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.set_yticks(range(len(MEASURES)), list(MEASURES.values()))
    axes.set(ylim=(len(MEASURES) - 0.5, -0.5), xlim=(min(axes.get_xlim()[0], -0.02), 1))
    return figure
