"""A user's own descriptor, kept from harming the maps or the other descriptors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specgate.aliases import Floats
from specgate.descriptors.calling import BadAnswer, Caller
from specgate.descriptors.descriptor import Descriptor
from specgate.descriptors.group import Readings
from specgate.errors import UserError
from specgate.transforms.geometry import resampled, same_proportions
from specgate.usercode import describe_error, silenced

Outcome = tuple[NDArray[Any] | None, str]  # an answer, or else what went wrong


class Custom:
    """A group of one descriptor. Where it fails, its value is NaN and the reason is kept.

    >>> corner = Custom("corner", Descriptor(lambda F: 1 // int(F[0, 0])))
    >>> corner(np.array([[[1.0]], [[0.0]]])).failures
    ['', 'raised ZeroDivisionError: integer division or modulo by zero']
    """

    can_fail = True

    def __init__(self, name: str, descriptor: Descriptor) -> None:
        self.names = [name]
        self.descriptors: Sequence[object] = [descriptor]
        self.color, self.reference = descriptor.color, descriptor.reference
        self.own_distance = descriptor.distance is not None
        self._caller, self._distance = Caller(descriptor), descriptor.distance
        self.takes_batches = self._caller.takes_batches

    def __call__(self, maps: Floats, originals: Floats | None = None) -> Readings:
        originals = maps if originals is None else originals
        with silenced():
            outcomes = self._together(maps, originals)
            outcomes = outcomes or list(map(self._alone, maps, originals))
        answers = [answer for answer, _ in outcomes]
        values = np.array([_one_number(answer) for answer in answers]).reshape(-1, 1)
        return Readings(values, [failure for _, failure in outcomes], answers)

    def changes(self, before: Readings, after: Readings) -> Floats:
        """Infinite where the two answers differ in shape, and so cannot be the same."""
        if self._distance is None:
            return np.array(list(map(_apart, before.answers, after.answers))).reshape(-1, 1)
        with silenced():
            return np.array(list(map(self._own, before.answers, after.answers))).reshape(-1, 1)

    def _together(self, maps: Floats, originals: Floats) -> list[Outcome]:
        """Nothing if the batch fails, since the fault may lie with one map."""
        if not self.takes_batches or len(maps) < 2:
            return []
        try:
            return [self._checked(answer) for answer in self._caller(maps, originals)]
        except (Exception, SystemExit):
            return []

    def _alone(self, F: Floats, original: Floats) -> Outcome:
        try:
            return self._checked(self._caller(F[None], original[None])[0])
        except BadAnswer as error:
            return None, str(error)
        except (Exception, SystemExit) as error:
            # Most metrics need two pictures of one size, so people scale a resized one back.
            if F.shape != original.shape and same_proportions(F.shape, original.shape):
                return self._alone(resampled(F, original.shape), original)
            return None, f"raised {describe_error(error)}"

    def _checked(self, answer: NDArray[Any]) -> Outcome:
        bad = answer[~np.isfinite(answer)]
        # PSNR is infinite for two equal pictures.
        if not bad.size or (self.reference and answer.size == 1 and answer.item() == math.inf):
            return answer, ""
        return None, f"returned {bad[0]}" + (" in its array" if answer.size > 1 else "")

    def _own(self, before: NDArray[Any] | None, after: NDArray[Any] | None) -> float:
        if before is None or after is None or self._distance is None:
            return math.nan
        try:
            return abs(float(self._distance(before.copy()[()], after.copy()[()])))
        except Exception as error:
            if before.shape != after.shape:
                return math.inf
            problem = describe_error(error)
            raise UserError(f"the distance of {self.names[0]!r} raised {problem}") from error


def _one_number(answer: NDArray[Any] | None) -> float:
    if answer is None:
        return math.nan
    return float(answer.item()) if answer.size == 1 else _norm(answer.astype(np.float64))


def _apart(before: NDArray[Any] | None, after: NDArray[Any] | None) -> float:
    if before is None or after is None:
        return math.nan
    if before.size != after.size:
        return math.inf
    if before.size > 1:
        return _norm(after.astype(np.float64).ravel() - before.astype(np.float64).ravel())
    first, second = float(before.item()), float(after.item())
    if first == math.inf:  # decibels, whose amplitude is 0 for equal pictures
        return 10 ** min(-second / 20, 300)
    return abs(second - first)


def _norm(vector: Floats) -> float:
    largest = float(abs(vector).max())  # keeps the squares in range
    return largest * float(np.linalg.norm(vector.ravel() / largest)) if largest else 0.0
