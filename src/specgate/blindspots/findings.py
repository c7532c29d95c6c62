"""All that an audit found, in one small dataset that its tables and figures are made from."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from specgate.blindspots import layers, notes
from specgate.blindspots.cases import Cases
from specgate.blindspots.collisions import CollisionFinder
from specgate.blindspots.gallery import Pictures, gallery
from specgate.blindspots.glossary import LONG_NAMES
from specgate.blindspots.scale import Scale, scale_of, standard_deviation
from specgate.blindspots.verdicts import THRESHOLD, Cell, verdicts
from specgate.sources.index import Status, describe
from specgate.sources.indexed import IndexedMaps

ByDescriptor = dict[str, xr.Dataset]


class Measured(NamedTuple):
    """Each descriptor's datasets, in the order of the report. The last two may be empty."""

    values: ByDescriptor
    responses: ByDescriptor
    inputs: ByDescriptor
    metamers: ByDescriptor


def by_descriptor(groups: Iterable[xr.Dataset], order: Sequence[str] = ()) -> ByDescriptor:
    """The datasets of groups of descriptors, taken apart."""
    found = {
        str(name): group.isel(descriptor=position)
        for group in groups
        for position, name in enumerate(group["descriptor"].values)
    }
    return {name: found[name] for name in order} if order and found else found


def summarize(
    index: xr.Dataset, sample: IndexedMaps, cases: Cases, measured: Measured, negligible: float
) -> tuple[xr.Dataset, Pictures]:
    """The findings, and the pictures of their collisions. `index` is that of all maps."""
    values, responses, inputs, metamers = measured
    scales = {name: scale_of(own) for name, own in responses.items()}
    name_of = partial(describe, sample.index)
    rows = {n: verdicts(responses[n], scales[n], negligible, name_of) for n in responses}

    finder = CollisionFinder(sample, cases)
    collisions = {name: finder.find(responses[name], rows[name], scales[name]) for name in rows}
    in_colour = [bool(own.attrs["color"]) for own in responses.values()]
    shown, pictures = gallery(finder, sample.index, collisions, in_colour)

    table = pd.DataFrame({name: own["value"].values for name, own in values.items()})
    table = table[index["status"].values == Status.USABLE].replace(np.inf, np.nan)
    layer_names = index["layer_name"].values.tolist()
    parts = [
        _matrix(responses, scales, rows),
        shown,
        _agreement(table, responses, scales),
        layers.distributions(index, table),
        layers.map_effects(layer_names, sample.index, responses, list(scales.values())),
    ]
    said = [*notes.on_maps(index, sample.index)]
    said += notes.on_descriptors(index, sample.index, responses, scales, rows)
    if inputs:
        parts.append(layers.input_effects(inputs))
        said += notes.on_input(next(iter(inputs.values())))
    if metamers:
        each = [own.isel(map=0, drop=True).drop_vars("descriptor") for own in metamers.values()]
        parts.append(xr.concat(each, "descriptor").drop_attrs(deep=False))

    failures = [notes.on_failures(index, own) for own in values.values()]
    findings = (
        xr.merge(parts, compat="override", join="exact", combine_attrs="no_conflicts")
        .assign(failures=("descriptor", failures))
        .assign_coords(descriptor=list(rows), other=list(rows))
        .assign_attrs(title="Findings", notes=json.dumps(said), sources=index.sizes["sources"])
        .assign_attrs(threshold=THRESHOLD, negligible=negligible)
    )
    for key, variable in findings.variables.items():
        if key != "role" and not str(key).startswith("metamer_"):  # which come with their own
            variable.attrs["long_name"] = LONG_NAMES[str(key)]
    return findings, pictures


def _matrix(
    responses: ByDescriptor, scales: Mapping[str, Scale], rows: Mapping[str, Mapping[str, Cell]]
) -> xr.Dataset:
    first, every = next(iter(responses.values())), scales.values()
    kinds = first["transformation"].values
    starts = [1 + list(kinds[1:]).index(kind) for kind in dict.fromkeys(kinds[1:])]
    cells = {
        key: [[getattr(cell, key) for cell in row.values()] for row in rows.values()]
        for key in Cell._fields
    }
    curves = [_curve(responses[name], scale) for name, scale in scales.items()]
    return xr.Dataset(
        {
            **{key: (("descriptor", "transformation"), each) for key, each in cells.items()},
            "mean_change": (("descriptor", "case"), curves),
            "returns": ("descriptor", [own.attrs["returns"] for own in responses.values()]),
            "spread": ("descriptor", [scale.spread for scale in every]),
            "scale": ("descriptor", [scale.unit for scale in every]),
            "noise": ("descriptor", [scale.tolerance.max() / THRESHOLD for scale in every]),
            "eps": ("descriptor", [scale.eps for scale in every]),
        },
        {
            "transformation": kinds[starts],
            "unit": ("transformation", first["unit"].values[starts]),
            "caveat": ("transformation", first["caveat"].values[starts]),
            "kind": ("case", kinds),
            "strength": ("case", first["strength"].values),
        },
    )


def _curve(responses: xr.Dataset, scale: Scale) -> np.ndarray:
    """The mean change in each case. Rounding would stretch its axis over thirty decades."""
    change = responses["change"].values
    real = np.where(change <= scale.tolerance[:, None], 0, change)
    with np.errstate(invalid="ignore"):
        return np.sum(real, axis=0, where=np.isfinite(real)) / np.isfinite(real).sum(axis=0)


def _agreement(
    table: pd.DataFrame, responses: ByDescriptor, scales: Mapping[str, Scale]
) -> xr.Dataset:
    """Only numbers rank the maps, and the ranks of a constant's rounding errors mean nothing."""
    ranks = [
        responses[name].attrs["returns"] == "number"
        and standard_deviation(table[name].to_numpy()) > scales[name].tolerance.max()
        for name in table
    ]
    correlation = (table * np.where(ranks, 1, np.nan)).corr("spearman").to_numpy()
    return xr.Dataset({"rank_correlation": (("descriptor", "other"), correlation)})
