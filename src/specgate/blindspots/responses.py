"""How far each descriptor moves in each case: one call a case, on each sampled map."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

import numpy as np
import xarray as xr

from specgate.blindspots import probes
from specgate.blindspots.cases import Cases, Changed, Original, differs
from specgate.blindspots.likeness import looks, on_grid, unlikeness
from specgate.blindspots.stages import Rows, as_dataset
from specgate.descriptors.group import Group, Readings
from specgate.descriptors.precision import output_eps
from specgate.numeric import EPS64, Floats, Maps
from specgate.sources.collection import IndexedMaps
from specgate.sources.index import as_floats
from specgate.transforms.corruptions import contrast

# Cases of one shape are stacked, so that they cost few calls. That is a copy, which pays only for
# small maps unless a descriptor takes batches.
BLOCK_VALUES, SMALL_BLOCK_VALUES = 2**19, 2**16
MOST_TRIED = 8
VARIABLES = {
    "value": (("case", "descriptor"), "the descriptor's value, or a vector's norm"),
    "change": (("case", "descriptor"), "its distance from the first case; inf for another shape"),
    "changed": (("case",), "whether the transformation changed the map"),
    "flat": (("case",), "whether the transformed map is flat"),
    "unlikeness": (("case",), "how unlike the map the transformed one looks"),
    "failure": (("case",), "what went wrong"),
    "probe_change": (("probe", "descriptor"), "how far the probe moves the descriptor"),
    "output_eps": ((), "eps of the coarsest precision that holds the descriptor's answers"),
    "magnitude": ((), "the map's largest absolute value"),
    "contrast": ((), "the map's standard deviation"),
    "size": ((), "the number of values in the map"),
    "vector": (("feature",), "the descriptor's answer, if it has the usual length"),
    "component_change": (("case",), "the largest relative change of one number of a vector"),
    "between": ((), "the descriptor's distance between this map and another"),
}


class ResponseStage:
    """The stage that puts each sampled map through the cases. A sample has one map in a batch."""

    doing, unit = "transforming", "map"

    def __init__(self, sample: IndexedMaps, groups: Sequence[Group], cases: Cases) -> None:
        self.maps, self.groups, self.cases = sample, groups, cases
        self.batches = range(sample.count)
        self._seeds = sample.index["seed"].values.tolist()
        self._lengths = [self._usual_length(group) for group in groups]

    def read(self, batch: int) -> Maps:
        return self.maps.stored(batch)

    def __call__(self, batch: int, stored: Maps) -> list[Rows]:
        rows: dict[int, Rows] = {}
        for color in (False, True):
            numbers = [n for n, group in enumerate(self.groups) if group.color == color]
            if numbers:
                rows |= self._respond(batch, stored, color, numbers)
        return [
            {name: np.asarray(value)[None] for name, value in rows[number].items()}
            for number in range(len(self.groups))
        ]

    def dataset(self, rows: Rows, number: int) -> xr.Dataset:
        group = self.groups[number]
        kind = "metric" if group.reference else "vector" if self._lengths[number] > 1 else "number"
        return as_dataset(
            "Descriptors' responses to transformations",
            rows,
            VARIABLES,
            descriptor=("descriptor", group.names, {"long_name": "descriptor"}),
            probe=("probe", list(probes.PROBES), {"long_name": "probe"}),
            **self.cases.coordinates(),
        ).assign_attrs(returns=kind, color=int(group.color))

    def _respond(
        self, position: int, stored: Maps, color: bool, numbers: list[int]
    ) -> dict[int, Rows]:
        original = Original(stored, self._seeds[position], color)
        F, count = original.map, len(self.cases)
        pixels = np.repeat(on_grid(F[None]), count, axis=0)
        shared: Rows = {
            "map": np.array(position),
            "magnitude": np.array(abs(F).max()),
            "contrast": np.array(contrast(F)),
            "size": np.array(F.size),
            "changed": np.zeros(count, bool),
            "flat": np.zeros(count, bool),
        }
        failure = np.full(count, "", object)
        changed = (self.cases.apply(case, original) for case in range(count))
        keep = probes.is_probed(position, self.maps.count)
        tallies = {n: _Tally(self.groups[n], F, count, keep) for n in numbers}
        batched = any(self.groups[number].takes_batches for number in numbers)
        most = BLOCK_VALUES if batched else SMALL_BLOCK_VALUES
        for cases, block in _in_blocks(_evidence(changed, F, shared, failure), most):
            pixels[cases] = on_grid(block)
            for tally in tallies.values():
                tally.add(cases, block)
        look = looks(pixels)
        shared["unlikeness"] = unlikeness(look @ look[0])
        rows = {}
        for number, tally in tallies.items():
            rows[number] = shared | tally.rows(failure) | self._of_the_map(number, position, tally)
        return rows

    def _of_the_map(self, number: int, position: int, tally: "_Tally") -> Rows:
        """The probes, and what the spread across maps is later found from."""
        group, length, first = self.groups[number], self._lengths[number], tally.first
        at = (position, self.maps.count)
        repeated = group(tally.F[None]) if probes.is_repeated(*at) else None
        probed = probes.read_probes(group, tally.F) if probes.is_probed(*at) else None
        rows = {"probe_change": probes.probe_changes(group, first, repeated, probed)}
        if group.reference or group.own_distance:
            rows["between"] = np.array(self._between(group, position, tally.F, first))
        elif length > 1:
            (answer,) = first.answers
            rows["vector"] = np.full(length, np.nan)
            if answer is not None and answer.size == length:
                rows["vector"][:] = answer.ravel()
            rows["component_change"] = np.zeros(len(self.cases))
            if probed:
                rows["component_change"] = probes.component_changes(tally.answers, probed)
        return rows

    def _between(self, group: Group, position: int, F: Floats, first: Readings) -> float:
        count = self.maps.count
        if count < 2:
            return np.nan
        # Half the sample away, since its neighbours may be crops of the same picture.
        other = as_floats(self.maps.stored((position + count // 2) % count), group.color)[0]
        if group.reference and other.shape != F.shape:
            height, width = np.minimum(F.shape[:2], other.shape[:2])
            F, other = F[:height, :width], other[:height, :width]
            first = group(F[None])
        return group.changes(first, group(other[None], F[None])).item()

    def _usual_length(self, group: Group) -> int:
        """How many numbers the descriptor returns for maps of the sample's commonest size."""
        if not group.can_fail:
            return 1
        index = self.maps.index
        sizes = list(zip(index["height"].values, index["width"].values, strict=True))
        ((commonest, _),) = Counter(sizes).most_common(1)
        alike = [position for position, size in enumerate(sizes) if size == commonest]
        for position in alike[:: -(-len(alike) // MOST_TRIED)]:
            (answer,) = group(as_floats(self.maps.stored(position), group.color)).answers
            if answer is not None:
                return answer.size
        return 1


class _Tally:
    """One group's readings of one map's cases."""

    def __init__(self, group: Group, F: Floats, count: int, keep_answers: bool) -> None:
        self.group, self.F, self.first = group, F, group(F[None])
        self.answers = [*self.first.answers, *[None] * (count - 1)] if keep_answers else []
        self._value, self._change = np.full((2, count, len(group.names)), np.nan)
        self._failure = np.full(count, "", object)
        self._value[0], self._failure[0] = self.first.values[0], self.first.failures[0]
        self._eps = output_eps(self.first.answers)

    def add(self, cases: list[int], block: Floats) -> None:
        if self.first.failures[0]:  # there is nothing to compare with
            return
        readings = self.group(block, np.broadcast_to(self.F, (len(block), *self.F.shape)))
        self._value[cases], self._failure[cases] = readings.values, readings.failures
        self._change[cases] = self.group.changes(self.first.take([0] * len(block)), readings)
        if self.answers:
            for case, answer in zip(cases, readings.answers, strict=False):
                self.answers[case] = answer
        if self._eps != EPS64:
            self._eps = np.fmin(self._eps, output_eps(readings.answers))

    def rows(self, other_failures: Maps) -> Rows:
        own = self._failure != ""
        return {
            "value": self._value,
            "change": self._change,
            "failure": np.where(own, "it " + self._failure, other_failures),
            "output_eps": np.array(self._eps),
        }


def _evidence(
    every: Iterable[Changed], F: Floats, shared: Rows, failure: Maps
) -> Iterator[tuple[int, Floats]]:
    """The cases that changed the map. It notes in `shared` and `failure` what became of each."""
    for case, (G, problem) in enumerate(every):
        if G is None:
            failure[case], shared["changed"][case] = problem, True
            continue
        low, high = G.min(), G.max()
        if not (math.isfinite(low) and math.isfinite(high)):
            failure[case], shared["changed"][case] = "the transformed map was not finite", True
        elif case and differs(G, F, float(shared["magnitude"])):
            shared["changed"][case], shared["flat"][case] = True, low == high
            yield case, G


def _in_blocks(maps: Iterable[tuple[int, Floats]], most: int) -> Iterator[tuple[list[int], Floats]]:
    for _, alike in groupby(maps, lambda each: each[1].shape):
        for case, G in alike:
            if more := list(islice(alike, max(0, most // G.size - 1))):  # noqa: B031
                cases, others = zip(*more, strict=True)
                yield [case, *cases], np.array([G, *others])
            else:
                yield [case], G[None]
