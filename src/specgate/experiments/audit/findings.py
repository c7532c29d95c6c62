"""Everything that a study found, in one small dataset that its tables and figures are made from."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from specgate.experiments.audit.collisions import find_collisions
from specgate.experiments.audit.glossary import LONG_NAMES
from specgate.experiments.audit.verdicts import THRESHOLD, judge, spread_of
from specgate.sources.collection import Collection, Status, describe
from specgate.store import open_dataset

QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def summarize(
    maps: list[Path],
    sample: list[Path],
    values: list[Path],
    responses: list[Path],
    relit: list[Path] | None = None,
    relit_values: list[Path] | None = None,
) -> xr.Dataset:
    """`values`, `responses` and `relit_values` each hold one file for each panel of descriptors."""
    index, sampled = Collection(maps).index, Collection(sample)
    usable = index["status"].values == Status.USABLE
    measured, responded = _by_descriptor(values), _by_descriptor(responses)
    rows = [
        judge(responded[name], partial(describe, sampled.index), _failure(own, index, usable))
        for name, own in measured.items()
    ]
    verdicts = xr.concat(rows, "descriptor", coords="minimal", compat="override")
    table = _table(measured)[usable]
    spreads = [
        spread_of(table[name].to_numpy(), float(row["noise"]))
        for name, row in zip(table, rows, strict=True)
    ]
    # Ranks of a constant's rounding errors mean nothing.
    ranked = table * np.where(np.array(spreads) > 0, 1, np.nan)
    collisions = find_collisions(sampled, list(responded.values()), verdicts)
    sources = np.vectorize(partial(describe, sampled.index))(collisions["collision_map"].values)
    parts = [verdicts, collisions, _layers(index, table)]
    if relit and relit_values:
        parts.append(_relighting(Collection(relit).index, _table(_by_descriptor(relit_values))))
    notes = [*json.loads(index.attrs["notes"]), *json.loads(sampled.index.attrs["notes"])]
    findings = (
        xr.merge(parts, compat="override", join="exact")
        .assign(
            rank_correlation=(("descriptor", "other"), ranked.corr("spearman").to_numpy()),
            collision_source=(collisions["collision_map"].dims, sources),
        )
        .assign_coords(descriptor=list(measured), other=list(measured))
        .assign_attrs(title="Findings", notes=json.dumps(notes), threshold=THRESHOLD)
        .assign_attrs(sources=index.sizes["sources"])
    )
    for key, variable in findings.variables.items():
        variable.attrs["long_name"] = LONG_NAMES[str(key)]
    return findings


def _by_descriptor(paths: list[Path]) -> dict[str, xr.Dataset]:
    panels = [open_dataset(path) for path in paths]
    return {str(n): panel.sel(descriptor=n) for panel in panels for n in panel["descriptor"].values}


def _table(measured: dict[str, xr.Dataset]) -> pd.DataFrame:
    return pd.DataFrame({name: own["value"].values for name, own in measured.items()})


def _failure(measured: xr.Dataset, index: xr.Dataset, usable: NDArray[np.bool_]) -> str:
    failed = np.flatnonzero(np.isnan(measured["value"].values) & usable)
    if not len(failed):
        return ""
    message = measured["failure"][failed[0]].item() if "failure" in measured else ""
    others = f" (and it fails on {len(failed) - 1:,} more)" if len(failed) > 1 else ""
    return f"on {describe(index, failed[0])}, it {message or 'has no finite value'}{others}"


def _layers(index: xr.Dataset, table: pd.DataFrame) -> xr.Dataset:
    """How many maps of each layer have each status, and the values of the usable ones."""
    layers, layer = range(index.sizes["layers"]), index["layer"].values
    counts = np.zeros((len(layers), len(Status)), int)
    np.add.at(counts, (layer, index["status"].values), 1)
    own = layer[table.index]
    quantiles = [table[own == each].quantile(QUANTILES).to_numpy() for each in layers]
    return xr.Dataset(
        {
            "count": (("layer", "status"), counts),
            "distribution": (("layer", "quantile", "descriptor"), np.array(quantiles)),
        },
        {
            "layer": index["layer_name"].values,
            "status": [status.name.lower() for status in Status],
            "quantile": QUANTILES,
        },
    )


def _relighting(index: xr.Dataset, table: pd.DataFrame) -> xr.Dataset:
    """How far each descriptor moves in each layer when the input changes gain and offset."""
    gains, offsets = np.array(json.loads(index.attrs["lightings"])).T
    table = table.where(pd.Series(index["status"].values == Status.USABLE), axis=0)
    before, *afters = (table[i :: len(gains)].reset_index(drop=True) for i in range(len(gains)))
    layer = index["layer"].values[:: len(gains)]
    changes = [(after - before).abs().groupby(layer) for after in afters]
    dims = ("lighting", "layer", "descriptor")
    return xr.Dataset(
        {
            "input_mean_change": (dims, np.array([change.mean() for change in changes])),
            "input_largest_change": (dims, np.array([change.max() for change in changes])),
            "input_spread": (
                dims[1:],
                before.groupby(layer).std().to_numpy(),
                {"coverage": " ".join(json.loads(index.attrs["notes"]))},
            ),
        },
        {"input_gain": ("lighting", gains[1:]), "input_offset": ("lighting", offsets[1:])},
    )
