"""Pairs of maps that look most different and get the same value."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from specgate.aliases import Floats
from specgate.experiments.audit.responses import transformed
from specgate.experiments.audit.verdicts import THRESHOLD
from specgate.sources.collection import Collection

SIDE = 64  # of a picture
CLOSE = 0.01  # two maps' values count as the same within this share of the spread
MOST_TRANSFORMED = 12
MOST_COMPARED = 1000
LEAST_UNLIKENESS = 0.05


class Pair(NamedTuple):
    """Two sampled maps, of which the second may be transformed."""

    first: int
    second: int
    case: int = 0


def find_collisions(
    sample: Collection, responses: list[xr.Dataset], rows: xr.Dataset
) -> xr.Dataset:
    """For each descriptor, a map with a transformed copy of it, and two maps as they are."""
    count, seeds = sample.index.sizes["map"], sample.index["seed"].values.tolist()

    def pictures(m: int, cases: list[int]) -> Iterator[Floats]:
        F = sample.maps(m).values[0]  # a sample has one map in each batch
        return (_picture(transformed(F, case, seeds[m]) if case else F) for case in cases)

    compared, tried = (
        np.arange(count)[:: -(-count // most)] for most in (MOST_COMPARED, MOST_TRANSFORMED)
    )
    looks = np.array([_look(*pictures(m, [0])) for m in compared])
    between = _unlikeness(looks @ looks.T)
    cases = list(range(rows.sizes["case"]))
    copies = (np.array(list(map(_look, pictures(m, cases)))) for m in tried)
    within = np.array([_unlikeness(each @ each[0]) for each in copies])

    shape = (len(responses), 2, 2)
    picture, value = np.zeros((*shape, SIDE, SIDE), np.uint8), np.full(shape, np.nan)
    position, case_of = np.zeros(shape, int), np.zeros(shape[:2], int)
    for d, response in enumerate(responses):
        row, values = rows.isel(descriptor=d), response["value"].values
        blind = row["transformation"].values[row["verdict"].values == "invariant"]
        same = np.isin(row["kind"].values, blind) & response["changed"].values & ~np.isnan(values)
        plain = values[compared, 0]
        tolerance = np.fmax(CLOSE * row["spread"].values, THRESHOLD * row["noise"].values)
        copy = _most_unlike(within, same[tried])
        others = _most_unlike(between, abs(plain[:, None] - plain) <= tolerance)
        pairs = [
            Pair(tried[copy[0]], tried[copy[0]], copy[1]) if copy else None,
            Pair(compared[others[0]], compared[others[1]]) if others else None,
        ]
        for p, pair in enumerate(pairs):
            if pair:
                position[d, p], case_of[d, p] = pair[:2], pair.case
                value[d, p] = values[pair.first, 0], values[pair.second, pair.case]
                both = [*pictures(pair.first, [0]), *pictures(pair.second, [pair.case])]
                picture[d, p] = np.round(255 * np.array(both))
    dims = ("descriptor", "pair", "member")
    return xr.Dataset(
        {
            "collision_picture": ((*dims, "y", "x"), picture),
            "collision_value": (dims, value),
            "collision_map": (dims, position),
            "collision_case": (dims[:2], case_of),
        },
        {"pair": ["transformed", "found"]},
    )


def _picture(F: Floats) -> Floats:
    """The map as a square picture, from black at its lowest value to white at its highest."""
    with np.errstate(all="ignore"):
        for _ in F.shape:
            starts = np.arange(SIDE) * len(F) // SIDE
            lengths = np.maximum(1, np.diff(starts, append=len(F)))
            F = (np.add.reduceat(F, starts) / lengths[:, None]).T
        return np.nan_to_num((F - F.min()) / np.ptp(F))


def _look(picture: Floats) -> Floats:
    """A unit vector, so that the product of two is the pictures' correlation."""
    centered = picture.ravel() - picture.mean()
    return centered / (np.linalg.norm(centered) or 1)


def _unlikeness(correlation: Floats) -> Floats:
    # The eye knows a picture in its negative, but tells the two apart.
    return 1 - np.maximum(correlation, -correlation / 2)


def _most_unlike(unlikeness: Floats, allowed: NDArray[np.bool_]) -> tuple[int, ...] | None:
    scores = np.where(allowed, unlikeness, 0)
    best = np.unravel_index(scores.argmax(), scores.shape)
    return tuple(map(int, best)) if scores[best] > LEAST_UNLIKENESS else None
