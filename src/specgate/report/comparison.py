"""A comparison of representations, for people and for programs."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

FINDINGS = ("distinguishable", "vacuous", "ill_determined", "residual", "tolerance", "gap")
SCOPE = "A verdict covers these stimuli and linear readouts only."


def as_json(comparison: xr.Dataset) -> dict[str, Any]:
    """`pairs` holds every pair. If there is only one, its fields also stand at the top."""
    scores = comparison.attrs["scores"].split()
    values = {name: array.values.tolist() for name, array in comparison.data_vars.items()}

    def side(name: str, i: int) -> dict[str, Any]:
        return {key: values[f"{name}_{key}"][i] for key in ("name", "features", "rank", "notes")}

    def fields(names: Any, i: int, j: int) -> dict[str, Any]:
        found = {name: values[name][i][j] for name in names}
        return {name: value if math.isfinite(value) else None for name, value in found.items()}

    pairs = [
        {
            "x": side("x", i),
            "y": side("y", j),
            "nearest": values["partner"][i] == j,
            "verdict": values["verdict"][i][j],
            **fields(FINDINGS, i, j),
            "scores": fields(scores, i, j),
        }
        for i, j in np.ndindex(comparison["gap"].shape)
    ]
    readout = {name: float(comparison.attrs[name]) for name in "ab"}
    top = {"version": 1, **readout, "stimuli": int(comparison.attrs["stimuli"])}
    return top | (pairs[0] if len(pairs) == 1 else {}) | {"pairs": pairs}


def outcome(pair: dict[str, Any]) -> str:
    caveats = [name.replace("_", "-") for name in ("vacuous", "ill_determined") if pair[name]]
    return ", ".join(["different" if pair["distinguishable"] else "same", *caveats])


def number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.6g}"


def in_words(comparison: xr.Dataset) -> Iterator[str]:
    pairs = as_json(comparison)["pairs"]
    for side in "xy":
        for array in {pair[side]["name"]: pair[side] for pair in pairs}.values():
            size = f"{comparison.attrs['stimuli']} stimuli by {array['features']} features"
            notes = f" ({array['notes']})" if array["notes"] else ""
            yield f"{side.upper()}: {array['name']}, {size}, rank {array['rank']}{notes}"
    yield ""
    if len(pairs) == 1:
        yield textwrap.fill(pairs[0]["verdict"], 100) + "\n"
        for name, value in pairs[0]["scores"].items():
            yield f"{name:17}{number(value):>12}  {comparison[name].attrs['long_name']}"
        return
    rows = [["X", "Y", "verdict", "gap", "cka", "cca"]]
    for pair in pairs:
        numbers = pair["gap"], pair["scores"]["cka"], pair["scores"]["cca"]
        rows.append([pair["x"]["name"], pair["y"]["name"], outcome(pair), *map(number, numbers)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    readouts = "a = {a:g}, b = {b:g}".format_map(comparison.attrs)
    yield f'\n"same": no linear readout ({readouts}) can tell the two apart. {SCOPE}'
