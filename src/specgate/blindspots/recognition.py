"""Whether a changed map's nearest original, among all that were sampled, is its own."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from specgate.descriptors.answers import Answer, norm
from specgate.descriptors.calling import Caller
from specgate.numeric import Floats
from specgate.state import silenced

MOST_ORIGINALS, MOST_VALUES = 1000, 2**24
MOST_ONE_BY_ONE = 100  # originals, for a distance that takes one pair at a time


def can_recognize(caller: Caller, example: Answer, originals: int) -> bool:
    most = MOST_ORIGINALS if _metric(caller, example) else MOST_ONE_BY_ONE
    return 1 < originals <= most and originals * example.size <= MOST_VALUES


class Originals:
    """One descriptor's answers for the sampled maps. Those unlike the `example` do not compete."""

    def __init__(self, caller: Caller, example: Answer, answers: Sequence[Answer | None]) -> None:
        self._caller, self._size, self._metric = caller, example.size, _metric(caller, example)
        usable = {n: each for n, each in enumerate(answers) if self._fits(each)}
        self._positions = list(usable)
        self._answers = [each for each in usable.values() if each is not None]
        if self._metric:
            self._points = np.array([self._point(each) for each in self._answers])
            self._answers = []

    def recognized(self, position: int, answer: Answer | None) -> float:
        """1 or 0; or 1/k if its own is among k that are equally near. NaN if it cannot compete."""
        if answer is None or not self._fits(answer):
            return np.nan
        if position not in self._positions or len(self._positions) < 2:
            return np.nan
        if self._metric:
            distances = cdist(self._point(answer)[None], self._points, self._metric)[0]
        else:
            with silenced():
                distances = np.array([self._caller.distance(a, answer) for a in self._answers])
        nearest = distances <= distances.min() * (1 + 1e-9)
        own = nearest[self._positions.index(position)]
        return float(own / nearest.sum()) if np.isfinite(distances.min()) else np.nan

    def _fits(self, answer: Answer | None) -> bool:
        return answer is not None and answer.size == self._size

    def _point(self, answer: Answer) -> Floats:
        point = np.asarray(answer, np.float64).ravel()
        return point / (norm(point) or 1) if self._caller.how.distance == "cosine" else point


def _metric(caller: Caller, example: Answer) -> str:
    """The name of SciPy's metric that ranks the originals as the descriptor's does, if any."""
    distance = caller.how.distance
    if distance == "hamming":
        return "" if example.dtype.kind in "iuO" else "hamming"
    return "" if callable(distance) else "euclidean"
