"""Photographs and their permutations

Each photograph (the first twelve, if there are more) before and after its rows and columns are
permuted, on one grey scale, with its gate g and its difference energy D, which measures change
between neighbouring pixels.
"""

import math
import textwrap

import xarray as xr
from matplotlib.figure import Figure

from specgate.report.style import new_figure
from specgate.sources.photos.padding import without_padding
from specgate.wording import shortened

MOST_SHOWN = 12
MOST_IN_ONE_COLUMN = 3


def draw(photos: xr.Dataset, permutation: xr.Dataset) -> Figure:
    names = shortened(photos["photo"].values[:MOST_SHOWN], 14)
    if len(names) <= MOST_IN_ONE_COLUMN:
        figure, text = new_figure(0.3 + 2.7 * len(names), 5.6), 9.0
        pairs = figure.subplots(len(names), 2, squeeze=False)
    else:
        figure, text = new_figure(0.3 + 1.8 * math.ceil(len(names) / 2)), 6.5
        pairs = figure.subplots(math.ceil(len(names) / 2), 4).reshape(-1, 2)
    for axes in pairs[len(names) :].flat:
        axes.set_axis_off()
    for m, name in enumerate(names):
        facts = permutation.isel(map=m, repetition=0)
        original = without_padding(photos["maps"][m].values)
        rows, columns = facts["rows"].values, facts["columns"].values
        permuted = original[rows[rows >= 0]][:, columns[columns >= 0]]
        versions = [(original, "original", "before"), (permuted, "permuted", "after")]
        for axes, (picture, version, when) in zip(pairs[m], versions, strict=True):
            image = axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
            gate, energy = facts[f"gate_{when}"].item(), facts[f"energy_{when}"].item()
            title = f"{name.capitalize()}, {version}\ng = {gate:.6f}, D = {energy:.3f}"
            axes.set_title(title, size=text)
            axes.locator_params(integer=True, nbins=4)
            axes.tick_params(labelsize=text - 1, labelleft=picture is original)
        if credit := photos["credit"][m].item():
            pairs[m, 0].set_xlabel(textwrap.fill(credit, 36), size=text - 1.5, color="0.35")
    figure.supxlabel("column", size=text)
    figure.supylabel("row", size=text)
    figure.colorbar(image, ax=pairs, label="grey level", shrink=0.6)
    return figure
