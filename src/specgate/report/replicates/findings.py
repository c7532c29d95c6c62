"""What the paper says in words, each as a test of one replicate's numbers."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import xarray as xr

from specgate.sources.families import FAMILIES

Numbers: TypeAlias = Mapping[str, float]

ROUNDING = 1e-12
AMPLITUDES = ("0.01", "0.03", "0.1", "0.3", "1")


def _mean_gates(numbers: Numbers) -> list[str]:
    """The families, from the lowest mean gate to the highest."""
    return sorted(FAMILIES, key=lambda family: numbers[f"families.{family}.mean_gate"])


def _energy_ratio(numbers: Numbers, maps: str) -> float:
    return numbers[f"{maps}.energy_after"] / numbers[f"{maps}.energy_before"]


FINDINGS: dict[str, Callable[[Numbers], Any]] = {
    "Horizontal oscillations have the largest mean gate": lambda x: (
        _mean_gates(x)[-1] == "horizontal"
    ),
    "Gaussian noise has the smallest mean gate": lambda x: _mean_gates(x)[0] == "gaussian",
    "Gain and offset move the gate by less than 1e-12": lambda x: x["affine.max_change"] < ROUNDING,
    "Gain and offset move the uncentered gate by over 0.1": lambda x: (
        x["affine.uncentered_max_change"] > 0.1
    ),
    "The Gram product and the SVD agree on q to 1e-12": lambda x: (
        max(x["affine.svd_gap_centered"], x["affine.svd_gap_uncentered"]) < ROUNDING
    ),
    "The smallest step does not give the derivative's smallest error": lambda x: (
        x["derivative.1e-5.max_error"]
        > min(x["derivative.1e-3.max_error"], x["derivative.1e-4.max_error"])
    ),
    "Noise never breaks the bound": lambda x: x["noise.bound_violations"] == 0,
    "Noise of relative norm 0.01 moves the gate by under 1e-4 on average": lambda x: (
        x["noise.0.01.mean_abs_change"] < 1e-4
    ),
    "At relative norm 0.1 the mean bound is over ten times the largest change": lambda x: (
        x["noise.0.1.mean_bound"] > 10 * x["noise.0.1.max_abs_change"]
    ),
    "Noise lowers the gate on average, at every amplitude above zero": lambda x: (
        max(x[f"noise.{amplitude}.mean_signed_change"] for amplitude in AMPLITUDES) < 0
    ),
    "Permutation moves the gate of a map or a patch by less than 1e-12": lambda x: (
        max(x["permutation.max_change"], x["permutation.patch_max_change"]) < ROUNDING
    ),
    "Permutation raises the difference energy of blobs, edges and checkers": lambda x: (
        min(_energy_ratio(x, f"permutation.{name}") for name in ("blob", "edge", "checker")) > 1
    ),
    "Permutation changes the difference energy of Gaussian noise by under 1%": lambda x: (
        abs(_energy_ratio(x, "permutation.gaussian") - 1) < 0.01
    ),
    "Permutation raises the difference energy of both photographs": lambda x: (
        min(_energy_ratio(x, f"photos.{name}") for name in ("raccoon", "ascent")) > 1
    ),
    "No gate strays by over 1e-6 down to contrast 1e-10": lambda x: (
        x["near_constant.up_to_10.over_threshold"] == 0
    ),
    "Some gates stray by over 1e-6 at contrast 1e-11": lambda x: (
        x["near_constant.11.over_threshold"] > 0
    ),
    "No map is constant down to contrast 1e-16": lambda x: (
        x["near_constant.up_to_16.constant_maps"] == 0
    ),
    "Every map is constant at contrast 1e-17": lambda x: (
        x["near_constant.17.constant_maps"] == x["cases.generated_maps"]
    ),
}


def findings_that_hold(replicates: xr.Dataset) -> Iterator[tuple[str, int | None]]:
    """Each finding, and in how many replicates it holds: None if its cases are left out."""
    ids = replicates["claim"].values.tolist()
    runs = [dict(zip(ids, values, strict=True)) for values in replicates["value"].values.tolist()]
    for finding, holds in FINDINGS.items():
        try:
            yield finding, sum(bool(holds(numbers)) for numbers in runs)
        except KeyError:
            yield finding, None
