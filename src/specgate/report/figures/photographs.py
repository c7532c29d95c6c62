"""Photographs and their permutations

Each photograph (the first twelve, if there are more) before and after its rows and columns are
permuted, on one grey scale, with its gate g and its difference energy D, which measures change
between neighbouring pixels. Raccoon by Judy Weggelaar; ascent by Steve Hillebrand, USFWS; both CC0.
"""

import xarray as xr
from matplotlib.figure import Figure

from specgate.report.style import new_figure
from specgate.transforms.arrangement import permute


def draw(photos: xr.Dataset, permutation: xr.Dataset) -> Figure:
    facts, originals = permutation.isel(repetition=0).load(), photos["maps"].values
    permuted = permute(originals, facts["rows"].values, facts["columns"].values)
    versions = [(originals, "original", "before"), (permuted, "permuted", "after")]

    figure = new_figure(0.3 + 2.45 * len(originals), 5.6)
    grid = figure.subplots(len(originals), 2, squeeze=False, sharex=True, sharey=True)
    for m, name in enumerate(photos["photo"].values):
        for axes, (maps, version, when) in zip(grid[m], versions, strict=True):
            image = axes.imshow(maps[m], cmap="gray", vmin=0, vmax=1)
            gate, energy = facts[f"gate_{when}"].values[m], facts[f"energy_{when}"].values[m]
            title = f"{name.capitalize()}, {version}\ng = {gate:.6f}, D = {energy:.3f}"
            axes.set(title=title, xlabel="column", ylabel="row")
            axes.locator_params(integer=True, nbins=4)
            axes.label_outer()
    figure.colorbar(image, ax=grid, label="grey level", shrink=0.6)
    return figure
