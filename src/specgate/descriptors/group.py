"""What an audit needs of descriptors that are measured together: the built-in ones, or a user's."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from specgate.aliases import Floats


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
    descriptors: Sequence[object]  # for each name, the built-in name or the `Descriptor`
    can_fail: bool  # it is code that is not ours, which may raise and may not be thread-safe
    takes_batches: bool
    color: bool  # it is shown R, G and B
    reference: bool  # it is a metric of two images
    own_distance: bool  # its values are not compared by the Euclidean distance

    def __call__(self, maps: Floats, originals: Floats | None = None) -> Readings:
        """Measure a batch of finite maps, which is left as it was."""

    def changes(self, before: Readings, after: Readings) -> Floats:
        """(map, descriptor): how far apart the two readings of each map are."""
