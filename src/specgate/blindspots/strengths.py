"""The effect at each strength, with an interval over sources, beside how far the pixels moved."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from specgate.blindspots.scale import Scale, median_of
from specgate.numeric import Floats
from specgate.state import silenced

KEYS = ("pixel_change", "median_effect", "low", "high", "recognized")
RESAMPLES = 400
FEWEST_SOURCES = 5  # with fewer, even their whole range holds the median under 90% of the time


def by_strength(
    responses: Mapping[str, xr.Dataset],
    scales: Mapping[str, Scale],
    samples: Mapping[str, xr.Dataset],
    random: set[str],
) -> xr.Dataset:
    """`samples` has the index of each descriptor's maps. Those that are `random` get no effects."""
    rows = []
    for name, own in responses.items():
        effect = scales[name].beyond_rounding(own["change"].values)
        effect = np.where(effect == 0, 0, effect / scales[name].unit)
        effect[~np.isfinite(effect) | (name in random)] = np.nan
        recognized = own["recognized"].values if "recognized" in own else effect * np.nan
        with silenced():  # NumPy warns where all are NaN
            share = np.nanmean(np.where(np.isnan(effect), np.nan, recognized), axis=0)
        interval = median_interval(effect, _sources(samples[name]))
        rows.append([median_of(own["pixel_change"].values), median_of(effect), *interval, share])
    columns = zip(KEYS, np.swapaxes(rows, 0, 1), strict=True)
    return xr.Dataset({f"strength_{key}": (("descriptor", "case"), each) for key, each in columns})


def median_interval(values: Floats, sources: NDArray[Any]) -> Floats:
    """(2, column): a 95% interval of each column's median, from resampling whole sources."""
    _, source = np.unique(sources, return_inverse=True)
    count = source.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    ends = np.full((2, values.shape[1]), np.nan)
    for column, own in enumerate(values.T if count >= FEWEST_SOURCES else []):
        order = np.argsort(own)[: np.count_nonzero(~np.isnan(own))]
        if len(set(source[order])) < FEWEST_SOURCES:
            continue
        below = draws[:, source[order]].cumsum(axis=1)
        below = below[below[:, -1] > 0]
        half = below[:, -1:] / 2
        middles = own[order][[(below >= half).argmax(axis=1), (below > half).argmax(axis=1)]]
        ends[:, column] = np.quantile(middles.mean(axis=0), [0.025, 0.975])
    return ends


def _sources(sample: xr.Dataset) -> NDArray[Any]:
    """Crops, patches and channels of one picture go together. An array's items are pictures."""
    places = np.stack([sample["source"].values, sample["item"].values], axis=1)
    return np.unique(places, axis=0, return_inverse=True)[1].ravel()
