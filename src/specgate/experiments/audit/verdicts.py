"""From responses to verdicts. No tolerance is absolute: a change counts against rounding noise."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from specgate.aliases import Floats
from specgate.transforms.catalogue import TRANSFORMATIONS

THRESHOLD = 100  # times the rounding noise
UNCHANGED = "the transformation changed no map"
ALL_FLAT = "the transformation left every map flat, where the descriptor has no value"
CONSTANT = "the descriptor has one value on all these maps"


class Cell(NamedTuple):
    """A map's change is its largest at any strength. An effect is a change over the spread."""

    verdict: str
    vacuous: bool = False
    maps: int = 0
    share_moved: float = np.nan
    median_effect: float = np.nan
    largest_effect: float = np.nan
    median_change: float = np.nan
    largest_change: float = np.nan
    largest_over_noise: float = np.nan
    note: str = ""


def spread_of(values: Floats, noise: float) -> float:
    """The standard deviation across maps: 0 if rounding explains it, and NaN for a single map."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return np.nan
    if (scale := np.ptp(values)) <= THRESHOLD * noise:
        return 0.0
    return scale * (values / scale).std(ddof=1)


def judge(responses: xr.Dataset, name_of: Callable[[int], str], failure: str = "") -> xr.Dataset:
    """One descriptor's row of the matrix, and its response curves.

    `name_of` says where a sampled map is from. `failure` is one on a map that was not transformed.
    """
    value, noise = responses["value"].values, responses["noise"].values
    changed, kinds = responses["changed"].values, responses["transformation"].values
    failed = np.isnan(value) & ~responses["flat"].values & (changed | (kinds == "none"))
    with np.errstate(over="ignore"):
        change = np.where(changed, abs(value - value[:, :1]), np.nan)
        over_noise = change / np.maximum(noise, noise[:, :1])
    own_noise = np.fmax.reduce(noise[:, 0])
    spread = spread_of(value[:, 0], own_noise)

    def first_failure(cases: Any) -> str:
        for m, case in np.argwhere(failed & cases)[:1]:
            message = responses["failure"].values[m, case] if "failure" in responses else ""
            after = f" after {kinds[case]}" if case else ""
            return f"on {name_of(m)}{after}, it {message or 'has no finite value'}"
        return ""

    failure = failure or first_failure(kinds == "none")
    cells = []
    for name in TRANSFORMATIONS:
        cases = kinds == name
        if reason := failure or first_failure(cases):
            cells.append(Cell("fails", note=reason))
        elif np.isnan(change[:, cases]).all():
            note = ALL_FLAT if changed[:, cases].any() else UNCHANGED
            cells.append(Cell("invariant", vacuous=True, note=note))
        else:
            cells.append(_cell(change[:, cases], over_noise[:, cases], spread))
    # Curves leave out rounding noise, which would stretch their axes over thirty decades.
    real = np.where(over_noise <= THRESHOLD, 0, change)
    curve = xr.DataArray(real, dims=("map", "case")).to_pandas().mean().to_numpy()
    return xr.Dataset(
        {
            **{
                key: ("transformation", [getattr(cell, key) for cell in cells])
                for key in Cell._fields
            },
            "mean_change": ("case", curve),
            "spread": spread,
            "noise": own_noise,
            "eps": float(responses["eps"]),
        },
        {
            "transformation": list(TRANSFORMATIONS),
            "unit": ("transformation", [kind.unit for kind in TRANSFORMATIONS.values()]),
            "kind": ("case", kinds),
            "strength": ("case", responses["strength"].values),
        },
    )


def _cell(change: Floats, over_noise: Floats, spread: float) -> Cell:
    tested = ~np.isnan(change).all(axis=1)
    change, over_noise = (np.nanmax(values[tested], axis=1) for values in (change, over_noise))
    moved = over_noise > THRESHOLD
    vacuous = spread == 0 and not moved.any()
    median, largest = float(np.median(change)), float(change.max())
    return Cell(
        "sensitive" if moved.any() else "invariant",
        bool(vacuous),
        len(change),
        float(moved.mean()),
        median / (spread or np.nan),
        largest / (spread or np.nan),
        median,
        largest,
        float(over_noise.max()),
        CONSTANT if vacuous else "",
    )
