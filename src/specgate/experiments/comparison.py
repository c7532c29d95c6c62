"""Compare a user's representations: every array on one side with every array on the other."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from specgate import readout
from specgate.errors import UserError
from specgate.progress import progress
from specgate.readout import Comparison, Representation
from specgate.sources.arrays import open_arrays
from specgate.sources.formats.stored import MAX_VALUES, StoredArray

MAX_LAYERS = 64
MAX_MAP_VALUES = 25_000_000
SWEEP_DECADES = np.arange(-8, 2.25, 0.25)  # around the larger side's largest variance
SCORES = {
    "cka": "linear CKA: 1 if the Gram matrices are proportional; the strongest features rule it",
    "cka_unbiased": "CKA without its bias: about 0 for unrelated noise",
    "cca": "overlap of the two column spaces: 1 if they are the same",
    "mean_squared_cca": "share of the smaller column space that lies in the other",
    "nbs": "normalized Bures similarity: 1 if a rotation and a scale align them",
    "ensd": "effective number of shared dimensions",
    "gulp": "GULP distance: root mean square disagreement of the readouts on random tasks",
    "procrustes": "distance that is left after the best rotation, in the features' units",
    "bures": "Bures distance between the Gram matrices, which equals the Procrustes distance",
}
FINDINGS = {
    "distinguishable": "whether some linear readout tells the two apart",
    "vacuous": "whether any two representations of these ranks would match",
    "ill_determined": "whether the verdict hangs on rounding",
    "residual": "relative residual of the best map",
    "tolerance": "largest residual that counts as a match",
    "gap": "largest difference of the decoded signals on a unit task",
}


def run(
    *,
    files: Mapping[str, Path],
    sides: Mapping[str, Mapping[str, Any]],
    a: float,
    b: float,
    tolerance: float | None,
) -> dict[str, xr.Dataset]:
    """`sides` gives x and y their `arrays`, as (label in `files`, name or None), and `table`."""
    stored = {side: _open(files, **sides[side]) for side in "xy"}
    _check(stored["x"], stored["y"])
    xs, ys = ([array.representation() for array in stored[side]] for side in "xy")
    pairs = progress(list(product(xs, ys)), "comparing", "pair")
    measured = [
        (readout.compare(X, Y, a, b, tolerance=tolerance), _scores(X, Y, b)) for X, Y in pairs
    ]
    found = [comparison for comparison, _ in measured]

    def grid(values: list[Any], about: str) -> tuple[Any, ...]:
        return ("x", "y"), np.reshape(values, (len(xs), len(ys))), {"long_name": about}

    dataset = xr.Dataset(
        {name: grid([getattr(f, name) for f in found], about) for name, about in FINDINGS.items()}
        | {name: grid([s[name] for _, s in measured], about) for name, about in SCORES.items()}
        | {"verdict": grid([repr(f) for f in found], "the verdict in words")}
        | _describe("x", stored["x"], xs)
        | _describe("y", stored["y"], ys),
        attrs={
            "title": "A comparison of representations",
            "a": a,
            "b": b,
            "stimuli": xs[0].shape[0],
        },
    )
    dataset.attrs["scores"] = " ".join(SCORES)
    # A match if there is one, and else the highest CKA.
    partners = (dataset["cka"] - 2 * dataset["distinguishable"]).values.argmax(axis=1)
    ridges = np.array([_sweep(X, ys[j]) for X, j in zip(xs, partners, strict=True)])
    gaps = [readout.gaps(X, ys[j], bs, a) for X, j, bs in zip(xs, partners, ridges, strict=True)]
    dataset["partner"] = "x", partners, {"long_name": "position of the nearest y"}
    dataset["sweep_b"] = ("x", "sweep"), ridges, {"long_name": "ridge b"}
    dataset["sweep_gap"] = ("x", "sweep"), gaps, {"long_name": "gap to the nearest y at that b"}
    nearest = [found[i * len(ys) + j] for i, j in enumerate(partners)]
    return {"comparison": dataset, "witness": _witness(nearest, xs, [ys[j] for j in partners])}


def _open(
    files: Mapping[str, Path], arrays: Sequence[tuple[str, str | None]], table: Mapping[str, Any]
) -> list[StoredArray]:
    sources = [f"{files[label]}:{name}" if name else files[label] for label, name in arrays]
    return [array for source in sources for array in open_arrays(source, **table)]


def _check(xs: list[StoredArray], ys: list[StoredArray]) -> None:
    if (most := max(len(xs), len(ys))) > MAX_LAYERS:
        raise UserError(
            f"{most} arrays on one side pass the limit of {MAX_LAYERS}; pick with FILE:NAME"
        )
    if (total := sum(math.prod(array.shape) for array in xs + ys)) > 2 * MAX_VALUES:
        raise UserError(f"the arrays hold {total:,} values, over the limit of {2 * MAX_VALUES:,}")
    first = xs[0]
    for array in xs + ys:
        if array.shape and first.shape and array.shape[0] != first.shape[0]:
            raise UserError(
                f"{first.source} has {first.shape[0]} stimuli but {array.source} has "
                f"{array.shape[0]}; the first axis must count the same stimuli"
            )
    for x, y in product(xs, ys):
        if x.labels != y.labels and sorted(x.labels) == sorted(y.labels):
            raise UserError(
                f"{x.source} and {y.source} list the stimuli in different orders; "
                "sort both by their labels"
            )


def _scores(X: Representation, Y: Representation, b: float) -> dict[str, float]:
    def score(name: str) -> float:
        try:
            return readout.gulp(X, Y, b) if name == "gulp" else getattr(readout, name)(X, Y)
        except ValueError:  # undefined for this pair, as unbiased CKA is under four stimuli
            return math.nan

    return {name: score(name) for name in SCORES}


def _sweep(X: Representation, Y: Representation) -> Any:
    sizes = (math.log10(r.spectrum.sizes[0]) + r.exponent * math.log10(2) for r in (X, Y))
    variance = round(2 * max(sizes) - math.log10(X.shape[0]))
    return 10.0 ** (np.clip(variance, -299, 305) + SWEEP_DECADES)


def _notes(array: StoredArray) -> Iterator[str]:
    yield from array.notes
    numbers = [int(label) for label in array.labels if label.isdecimal()]
    if len(numbers) == len(array.labels) and numbers != sorted(numbers):
        yield "those labels are not in order, and rows are matched by position"


def _describe(side: str, stored: list[StoredArray], layers: list[Representation]) -> dict[str, Any]:
    names = [array.path.name + (f":{array.name}" if array.name else "") for array in stored]
    facts = {
        "name": (names, "file and array"),
        "features": ([layer.shape[1] for layer in layers], "number of features"),
        "rank": ([layer.rank for layer in layers], "directions that stand above rounding"),
        "notes": (["; ".join(_notes(array)) for array in stored], "how the file was read"),
    }
    return {f"{side}_{key}": (side, v, {"long_name": about}) for key, (v, about) in facts.items()}


def _witness(
    found: list[Comparison], xs: list[Representation], ys: list[Representation]
) -> xr.Dataset:
    """The map or the task for each x and its partner, numbered if there are several."""
    witness = xr.Dataset(attrs={"title": "The evidence for each verdict"})
    for i, (comparison, X, Y) in enumerate(zip(found, xs, ys, strict=True)):
        n = f"_{i}" if len(found) > 1 else ""
        if comparison.distinguishable:
            about = "unit task on which the decoded signals differ most"
            witness[f"task{n}"] = "stimulus", comparison.task, {"long_name": about}
        elif X.shape[1] * Y.shape[1] <= MAX_MAP_VALUES:
            dims, about = (f"x_feature{n}", f"y_feature{n}"), "centered X @ map = centered Y"
            witness[f"map{n}"] = dims, comparison.map, {"long_name": about}
        else:
            witness.attrs[f"map{n}"] = f"left out: it has over {MAX_MAP_VALUES:,} entries"
    return witness
