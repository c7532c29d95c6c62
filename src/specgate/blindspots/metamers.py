"""A metamer for each descriptor: one sampled map, changed until it has another's value."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from specgate.blindspots.likeness import looks, on_grid, unlikeness
from specgate.blindspots.stages import Rows, as_dataset
from specgate.descriptors.descriptor import DescriptorLike
from specgate.descriptors.group import Group
from specgate.errors import UserError
from specgate.numeric import Floats, Maps
from specgate.sources.collection import IndexedMaps
from specgate.sources.index import as_floats, describe
from specgate.synthesis.api import metamer
from specgate.transforms.colour import in_colour
from specgate.transforms.geometry import resampled

LARGEST_SIDE = 128
MOST_CALLS = 500
MOST_CANDIDATES = 50
ROLES = ["target", "start", "metamer"]
VARIABLES = {
    "metamer_image": (("descriptor", "role", "row", "column", "colour"), "the exact pixels"),
    "metamer_value": (("descriptor", "role"), "the descriptor's value; NaN for a vector"),
    "metamer_error": (("descriptor",), "the mismatch that is left, over that of the start"),
    "metamer_converged": (("descriptor",), "whether the metamer has the target's value"),
    "metamer_reason": (("descriptor",), "why it has or has not"),
    "metamer_source": (("descriptor", "role"), "where the map is from"),
}


class MetamerStage:
    """The stage that gives the first sampled map's value to the one that looks least like it."""

    doing, unit, batches = "constructing metamers", "pair", range(1)

    def __init__(self, sample: IndexedMaps, groups: Sequence[Group], seed: int) -> None:
        if sample.count < 2:
            raise UserError("metamers take two maps that are not flat")
        self.maps, self.groups, self.seed = sample, groups, seed
        candidates = range(0, sample.count, -(-sample.count // MOST_CANDIDATES))
        first, *others = (looks(on_grid(as_floats(sample.stored(m))))[0] for m in candidates)
        self._start = candidates[1 + int(unlikeness(np.array(others) @ first).argmax())]

    def read(self, batch: int) -> Maps:
        return self.maps.stored(batch)

    def __call__(self, batch: int, stored: Maps) -> list[Rows]:
        made = []
        for group in self.groups:
            pair = self._pair(stored, group.color)
            if group.can_fail:  # one function, though it may return several named numbers
                each = [self._construct(group.descriptors[0], *pair)] * len(group.names)
            else:
                each = [self._construct(descriptor, *pair) for descriptor in group.descriptors]
            rows = {key: np.array([[found[key] for found in each]]) for key in VARIABLES}
            made.append(rows | {"map": np.array([batch])})
        return made

    def dataset(self, rows: Rows, number: int) -> xr.Dataset:
        return as_dataset(
            "Metamers",
            rows,
            VARIABLES,
            descriptor=("descriptor", self.groups[number].names, {"long_name": "descriptor"}),
            role=("role", ROLES, {"long_name": "target, start or metamer"}),
        )

    def _pair(self, stored: Maps, color: bool) -> tuple[Floats, Floats]:
        """The target and the start, both at the start's size or smaller."""
        target, start = (
            as_floats(each, color)[0] for each in (stored, self.maps.stored(self._start))
        )
        factor = min(1, LARGEST_SIDE / max(start.shape[:2]))
        shape = tuple(max(2, round(factor * side)) for side in start.shape[:2])
        target, start = (
            F if F.shape[:2] == shape else resampled(F, shape) for F in (target, start)
        )
        return target, start

    def _construct(
        self, descriptor: DescriptorLike, target: Floats, start: Floats
    ) -> dict[str, object]:
        are_pictures = all(F.min() >= 0 and F.max() <= 1 for F in (target, start))
        bounds = (0, 1) if are_pictures else None
        image, values, error, converged = np.full_like(start, np.nan), [np.nan] * 3, np.nan, False
        try:
            found = metamer(
                descriptor, target, start, bounds=bounds, seed=self.seed, max_calls=MOST_CALLS
            )
        except UserError as problem:
            reason = str(problem)
        else:
            image, error, converged, reason = (
                found.image,
                found.error,
                found.converged,
                found.reason,
            )
            if np.ndim(found.value) == 0:
                values = [found.target_value, found.start_value, found.value]
        sources = [describe(self.maps.index, position) for position in (0, self._start)]
        return {
            "metamer_image": in_colour(np.array([target, start, image])),
            "metamer_value": np.array(values, float),
            "metamer_error": error,
            "metamer_converged": converged,
            "metamer_reason": reason,
            "metamer_source": [*sources, ""],
        }
