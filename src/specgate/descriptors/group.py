"""Descriptors that are measured together: all the built-in ones, or one of the user's."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from specgate.descriptors.builtin import measure
from specgate.descriptors.calling import Answer, Caller, NoAnswer, norm
from specgate.descriptors.descriptor import Descriptor, DescriptorLike, as_descriptor
from specgate.descriptors.naming import is_built_in
from specgate.numeric import Floats
from specgate.state import silenced
from specgate.transforms.geometry import resampled, same_proportions


class Readings(NamedTuple):
    values: Floats  # (map, descriptor): NaN where there is none, and the norm of a vector
    failures: list[str]  # for each map what went wrong, or ""
    answers: Sequence[NDArray[Any] | None] = ()  # what a user's function returned for each map

    def take(self, positions: Sequence[int]) -> "Readings":
        answers = [self.answers[i] for i in positions] if self.answers else ()
        return Readings(
            self.values[list(positions)], [self.failures[i] for i in positions], answers
        )


class Group(Protocol):
    names: list[str]
    descriptors: Sequence[DescriptorLike]  # for each name, the built-in name or the `Descriptor`
    can_fail: bool  # it is code that is not ours, which may raise and may not be thread-safe
    takes_batches: bool
    color: bool  # it is shown R, G and B
    reference: bool  # it is a metric of two images
    own_distance: bool  # its values are not compared by the Euclidean distance

    def __call__(self, maps: Floats, originals: Floats | None = None) -> Readings:
        """Measure a batch of finite maps, which is left as it was."""

    def changes(self, before: Readings, after: Readings) -> Floats:
        """(map, descriptor): how far apart the two readings of each map are."""


class BuiltIn:
    """A group of built-in descriptors, which share their work. A dict gives each a label."""

    takes_batches = True
    can_fail = color = reference = own_distance = False

    def __init__(self, names: Iterable[str] | Mapping[str, str]) -> None:
        labelled = names if isinstance(names, Mapping) else {name: name for name in names}
        self.names, self._built_in = list(labelled), list(labelled.values())
        self.descriptors: Sequence[DescriptorLike] = self._built_in
        measure(self._built_in, np.empty((0, 2, 2)))  # which refuses an unknown name

    def __call__(self, maps: Floats, originals: Floats | None = None) -> Readings:
        return Readings(measure(self._built_in, maps), [""] * len(maps))

    def changes(self, before: Readings, after: Readings) -> Floats:
        with np.errstate(over="ignore"):
            return abs(after.values - before.values)


class Custom:
    """A group of one descriptor. Where it fails, its value is NaN and the reason is kept.

    >>> corner = Custom("corner", Descriptor(lambda F: 1 // int(F[0, 0])))
    >>> corner(np.array([[[1.0]], [[0.0]]])).failures
    ['', 'raised ZeroDivisionError: integer division or modulo by zero']
    """

    can_fail = True

    def __init__(self, name: str, descriptor: Descriptor) -> None:
        self.names = [name]
        self.descriptors: Sequence[DescriptorLike] = [descriptor]
        self.color, self.reference = descriptor.color, descriptor.reference
        self.own_distance = descriptor.distance is not None
        self._caller = Caller(name, descriptor)
        self.takes_batches = self._caller.takes_batches

    def __call__(self, maps: Floats, originals: Floats | None = None) -> Readings:
        originals = maps if originals is None else originals
        with silenced():
            outcomes = self._together(maps, originals) or list(map(self._alone, maps, originals))
        answers = [answer for answer, _ in outcomes]
        values = np.array([_one_number(answer) for answer in answers]).reshape(-1, 1)
        return Readings(values, [failure for _, failure in outcomes], answers)

    def changes(self, before: Readings, after: Readings) -> Floats:
        with silenced() if self.own_distance else nullcontext():
            distances = [
                math.nan if a is None or b is None else self._caller.distance(a, b)
                for a, b in zip(before.answers, after.answers, strict=True)
            ]
        return np.array(distances).reshape(-1, 1)

    def _together(self, maps: Floats, originals: Floats) -> list[tuple[Answer | None, str]]:
        """Nothing if the batch fails, since the fault may lie with one map."""
        if self.takes_batches and len(maps) > 1:
            with suppress(NoAnswer):
                return [(answer, "") for answer in self._caller(maps, originals)]
        return []

    def _alone(self, F: Floats, original: Floats) -> tuple[Answer | None, str]:
        """An answer, or else what went wrong."""
        try:
            return self._caller(F[None], original[None])[0], ""
        except NoAnswer as failure:
            # Most metrics need two pictures of one size, so people scale a resized one back.
            resized = F.shape != original.shape and same_proportions(F.shape, original.shape)
            if resized and failure.__cause__:
                return self._alone(resampled(F, original.shape), original)
            return None, str(failure)


def groups_of(named: Mapping[str, DescriptorLike]) -> list[Group]:
    """The built-in ones first, and then each of the others."""
    built_in = {name: str(each) for name, each in named.items() if is_built_in(each)}
    others = [Custom(name, as_descriptor(named[name])) for name in named if name not in built_in]
    return [BuiltIn(built_in), *others] if built_in else [*others]


def _one_number(answer: Answer | None) -> float:
    if answer is None:
        return math.nan
    return float(answer.item()) if answer.size == 1 else norm(answer)
