"""All the replicates in one dataset, beside the paper's numbers."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from specgate.report.claims import Claim
from specgate.report.verdicts import read_rows
from specgate.settings.seeds import SEED_KEYS
from specgate.store import open_dataset


def gather(replicates: list[Path], files: Mapping[str, Path], changed: list[str]) -> xr.Dataset:
    """`files` holds the published numbers, and `changed` the keys that are not the paper's.

    Every replicate has seeds of its own, so a changed seed leaves a number comparable.
    """
    printed = read_rows(files["resources/paper/claims.csv"])
    runs = [_loaded(path) for path in replicates]
    published = [row for row in printed if row["id"] in runs[0]["claim"].values]
    ids = [row["id"] for row in published]
    depends = runs[0]["depends"].sel(claim=ids).values
    claims = [
        Claim(id, np.nan, tuple(json.loads(keys))) for id, keys in zip(ids, depends, strict=True)
    ]
    departures = [key for key in changed if key not in SEED_KEYS]
    about_each = {
        "paper": ([row["paper"] for row in published], "the paper's number, as printed"),
        "kind": ([row["kind"] for row in published], "count, digits or roundoff"),
        "seeded": ([claim.depends_on(SEED_KEYS) for claim in claims], "whether it has a seed"),
        "comparable": (
            [not claim.depends_on(departures) for claim in claims],
            "whether its other settings are the paper's",
        ),
    }
    values = np.array([run["value"].sel(claim=ids).values for run in runs])
    return xr.Dataset(
        {
            "value": (("replicate", "claim"), values, {"long_name": "the number in a replicate"}),
            **{name: ("claim", v, {"long_name": about}) for name, (v, about) in about_each.items()},
        },
        {
            "replicate": ("replicate", 1 + np.arange(len(runs)), {"long_name": "replicate"}),
            "claim": ("claim", ids, {"long_name": "id in the ledger"}),
        },
        {"title": "The paper's numbers in each replicate"},
    )


def _loaded(path: Path) -> xr.Dataset:
    with open_dataset(path) as dataset:  # a thousand files may be too many to hold open
        return dataset.load()
