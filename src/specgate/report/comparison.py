"""A comparison of representations as plain data, for programs, the terminal and the page."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

FINDINGS = ("distinguishable", "vacuous", "ill_determined", "residual", "tolerance", "gap")
TASK_FIELDS = ("task_share", "task_variance", "task_stability")
END_STIMULI = 6  # named at each end of a task


def as_json(comparison: xr.Dataset) -> dict[str, Any]:
    """`pairs` holds every pair. If there is only one, its fields also stand at the top.

    What a dataset does not hold, as an older one may not, is null.
    """
    scores = comparison.attrs["scores"].split()
    values = {str(name): array.values for name, array in comparison.data_vars.items()}

    def side(name: str, i: int) -> dict[str, Any]:
        keys = ("name", "features", "rank", "notes")
        return {key: values[f"{name}_{key}"].item(i) for key in keys}

    def pair(i: int, j: int) -> dict[str, Any]:
        def get(name: str) -> Any:
            value = values[name].item(i, j) if name in values else math.nan
            return value if math.isfinite(value) else None

        def prediction(y: str, x: str) -> dict[str, Any]:
            share = f"{y}_from_{x}"
            found = {"share": get(share), "low": get(f"{share}_low"), "high": get(f"{share}_high")}
            found |= {key: get(f"{y}_{key}") for key in TASK_FIELDS}
            return found | {"task_ends": None if get(share) is None else _ends(values, y, i, j)}

        test = {key: get(f"cka_{key}") for key in ("low", "high", "p", "adjusted_p", "chance")}
        return {
            "x": side("x", i),
            "y": side("y", j),
            "nearest": values["partner"].item(i) == j,
            "best": values.get("best", values["partner"]).item(i) == j,
            "verdict": values["verdict"].item(i, j),
            **{name: get(name) for name in FINDINGS},
            "scores": {name: get(name) for name in scores},
            "shuffled": {name: get(f"{name}_shuffled") for name in (*scores, "gap")},
            "uninformative": [name for name in (*scores, "gap") if get(f"{name}_uninformative")],
            "cka_test": {"value": get("cka_unbiased"), **test},
            "y_from_x": prediction("y", "x"),
            "x_from_y": prediction("x", "y"),
            "rsa": {"value": get("rsa"), "chance": get("rsa_chance")},
        }

    pairs = [pair(i, j) for i, j in np.ndindex(comparison["gap"].shape)]
    attrs = comparison.attrs
    top = {
        "version": 1,
        **{name: float(attrs[name]) for name in "ab"},
        "stimuli": int(attrs["stimuli"]),
        "normalize": bool(attrs.get("normalize")),
        "permutations": int(attrs.get("permutations", 0)),
        "models": {side: attrs.get(f"{side}_origin") for side in "xy"},
        **{name: attrs.get(name, "").splitlines() for name in ("left_out", "notes")},
    }
    return top | (pairs[0] if len(pairs) == 1 else {}) | {"pairs": pairs}


def _ends(values: Mapping[str, Any], side: str, i: int, j: int) -> dict[str, Any]:
    """The stimuli at each end of a task, the most extreme first."""
    order = np.argsort(values[f"{side}_task"][i, j], kind="stable")
    count = min(END_STIMULI, len(order) // 3)
    # Either side's labels will do, and those of pictures come first.
    holders = sorted(
        (side, "y" if side == "x" else "x"), key=lambda s: f"{s}_picture" not in values
    )
    labels = next((values[f"{s}_label"] for s in holders if f"{s}_label" in values), None)
    return {
        end: [
            {"row": row, "label": None if labels is None else labels.item(row)}
            for row in rows[:count].tolist()
        ]
        for end, rows in (("high", order[::-1]), ("low", order))
    }
