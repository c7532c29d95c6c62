"""Pairs of maps that look most different and get the same value, and their pictures."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from PIL import Image

from specgate.blindspots.cases import Cases, Original
from specgate.blindspots.likeness import looks, on_grid, unlikeness
from specgate.blindspots.scale import Scale
from specgate.blindspots.verdicts import Cell
from specgate.numeric import Floats
from specgate.sources.collection import IndexedMaps
from specgate.sources.index import as_floats, describe

PAIRS = ("transformed", "found")
CLOSE = 0.01  # two maps' values count as the same within this share of the spread
MOST_COMPARED = 1000
LONGEST_COMPARED = 64  # longer vectors do not meet by chance
LEAST_UNLIKENESS = 0.05

SIDE = 96  # of a thumbnail
Pictures = dict[str, NDArray[np.uint8]]  # by file name


class Collision(NamedTuple):
    """Two sampled maps, of which the second may be transformed."""

    first: int
    second: int
    case: int
    values: tuple[float, float]
    change: float


class CollisionFinder:
    def __init__(self, sample: IndexedMaps, cases: Cases) -> None:
        self._sample, self._cases = sample, cases
        self._compared = np.arange(sample.count)[:: -(-sample.count // MOST_COMPARED)]
        every = looks(
            np.concatenate([on_grid(as_floats(sample.stored(m))) for m in self._compared])
        )
        self._unlikeness = unlikeness(every @ every.T)

    def find(
        self, responses: xr.Dataset, cells: Mapping[str, Cell], scale: Scale
    ) -> dict[str, Collision]:
        """A map with a transformed copy of it, and two maps as they are, where there are such."""
        if all(cell.verdict == "fails" for cell in cells.values()):
            return {}
        found = [_transformed(responses, cells), self._by_chance(responses, scale)]
        return {pair: each for pair, each in zip(PAIRS, found, strict=True) if each}

    def pictures(self, collision: Collision, color: bool) -> list[NDArray[np.uint8]]:
        """Both members at full size, as the descriptor saw them."""
        index, maps = self._sample.index, []
        for position, case in ((collision.first, 0), (collision.second, collision.case)):
            stored, seed = self._sample.stored(position), int(index["seed"].values[position])
            changed = self._cases.apply(case, Original(stored, seed, color))
            maps.append(np.zeros((2, 2)) if changed.map is None else changed.map)
        are_images = index["colours"].values[[collision.first, collision.second]].all()
        in_range = all(F.min() >= 0 and F.max() <= 1 for F in maps)
        return [eight_bit(F, stretch=not (are_images and in_range)) for F in maps]

    def _by_chance(self, responses: xr.Dataset, scale: Scale) -> Collision | None:
        compared = self._compared
        values = responses["value"].values[compared, 0]
        if "between" in responses or responses.sizes.get("feature", 0) > LONGEST_COMPARED:
            return None
        points = responses["vector"][compared].values if "vector" in responses else values[:, None]
        distance = np.array([np.hypot.reduce(abs(points - point), axis=1) for point in points])
        close = CLOSE * scale.spread if scale.spread > 0 else scale.tolerance.max()
        if not (best := _most_unlike(self._unlikeness, distance <= close)):
            return None
        first, second = best
        both = (values[first], values[second])
        return Collision(compared[first], compared[second], 0, both, distance[best])


def eight_bit(F: Floats, stretch: bool) -> NDArray[np.uint8]:
    """With `stretch`, from black at the map's lowest value to white at its highest."""
    if stretch:
        with np.errstate(all="ignore"):
            F = np.nan_to_num((F - F.min()) / np.ptp(F))
    return np.round(255 * F).astype(np.uint8)


def _transformed(responses: xr.Dataset, cells: Mapping[str, Cell]) -> Collision | None:
    blind = [name for name, cell in cells.items() if cell.verdict == "invariant"]
    change, value = responses["change"].values, responses["value"].values
    same = np.isin(responses["transformation"].values, blind) & np.isfinite(change)
    if not (best := _most_unlike(responses["unlikeness"].values, same)):
        return None
    position, case = best
    return Collision(position, position, case, (value[position, 0], value[best]), change[best])


def _most_unlike(scores: Floats, allowed: NDArray[np.bool_]) -> tuple[int, int] | None:
    scores = np.where(allowed, scores, 0)
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    return (int(row), int(column)) if scores[row, column] > LEAST_UNLIKENESS else None


def gallery(
    finder: CollisionFinder,
    sample: xr.Dataset,
    collisions: Mapping[str, Mapping[str, Collision]],
    in_colour: list[bool],
) -> tuple[xr.Dataset, Pictures]:
    """`collisions` has each descriptor's pairs, and `in_colour` says which were shown colour."""
    shape = (len(collisions), len(PAIRS), 2)
    thumbnail = np.zeros((*shape, SIDE, SIDE, 3), np.uint8)
    value, change = np.full(shape, np.nan), np.full(shape[:2], np.nan)
    position, case = np.zeros(shape, int), np.zeros(shape[:2], int)
    source, file = np.full((2, *shape), "", object)
    pictures: Pictures = {}
    for d, (name, found) in enumerate(collisions.items()):
        for pair, collision in found.items():
            at = (d, PAIRS.index(pair))
            position[at], case[at] = (collision.first, collision.second), collision.case
            value[at], change[at] = collision.values, collision.change
            for member, picture in enumerate(finder.pictures(collision, in_colour[d])):
                file[at][member] = f"{d + 1}-{_file_stem(name)}-{pair}-{'ab'[member]}.png"
                pictures[file[at][member]] = picture
                thumbnail[at][member] = _thumbnail(picture)
                source[at][member] = describe(sample, position[at][member])
    dims = ("descriptor", "pair", "member")
    shown: Any = ((*dims, "y", "x", "rgb"), thumbnail)
    variables = {
        "collision_picture": shown if any(in_colour) else (shown[0][:-1], thumbnail[..., 0]),
        "collision_value": (dims, value),
        "collision_change": (dims[:2], change),
        "collision_map": (dims, position),
        "collision_case": (dims[:2], case),
        "collision_source": (dims, source),
        "collision_file": (dims, file),
    }
    return xr.Dataset(variables, {"pair": list(PAIRS)}), pictures


def _file_stem(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:40]


def _thumbnail(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    small = Image.fromarray(picture).resize((SIDE, SIDE), Image.Resampling.BOX)
    return np.asarray(small.convert("RGB"))
