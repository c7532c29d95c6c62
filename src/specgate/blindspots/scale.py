"""What a descriptor's changes are measured against: its spread, and its rounding.

No tolerance is absolute, so no verdict depends on the units of the maps or of the descriptor.
"""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from specgate.aliases import Floats
from specgate.blindspots.precision import allowance
from specgate.dtypes import EPS32, EPS64

LARGEST_CUT = 5e-4  # just under the weakest true sensitivities
VECTOR_VALUES = 2**22  # read at a time


class Scale(NamedTuple):
    spread: float  # across maps: 0 if rounding explains it, and NaN if there is one map
    unit: float  # of an effect: the spread, or else the size of its own responses, or else NaN
    tolerance: Floats  # for each map, the largest change that is still rounding
    eps: float  # of the precision that it works in


def scale_of(responses: xr.Dataset) -> Scale:
    """From one descriptor's responses to the sample."""
    probed = dict(zip(responses["probe"].values, responses["probe_change"].values.T, strict=True))
    nudge, distortion, fine, coarse = (
        _largest(probed[name]) for name in ("nudge", "distortion", "fine", "coarse")
    )
    answers_in = np.fmin.reduce(responses["output_eps"].values)
    answers_in = EPS64 if np.isnan(answers_in) else float(answers_in)
    # What is deaf to the fine probe works in float32 somewhere, or in steps.
    deaf = fine == 0 and not np.isnan(probed["fine"]).all()
    eps = max(answers_in, EPS32 if deaf else EPS64)

    changes = _finite(responses["change"].values)
    spread = spread_of(responses)
    largest = _largest(np.array([_largest(changes), distortion, spread]))
    value = np.nan_to_num(abs(responses["value"].values[:, 0]), posinf=0)
    floor = _floor(value, largest, answers_in, eps)

    # mean(F - mean F) is rounding and nothing else: any probe moves it as far as any other.
    magnitude, size = responses["magnitude"].values, responses["size"].values
    rounding = 10 * size * eps * np.maximum(1, magnitude) + 64 * eps * value
    if max(fine, coarse) > distortion / 100 and largest <= rounding.max():
        floor = np.full_like(floor, largest)
    # The mean of standardized maps is real, but its spread is rounding: a nudge exceeds it.
    if spread < min(nudge, 1e-5 * distortion):
        floor = np.maximum(floor, 100 * spread)
    if spread <= floor.max():
        spread = 0.0

    unit = spread if spread > 0 else _own_scale(changes, distortion, floor.max())
    # A map that is nearly all offset has few digits of contrast for a transformation to keep.
    digits_lost = np.minimum(16 * eps * magnitude / responses["contrast"].values, LARGEST_CUT)
    # An ill-conditioned value shows its rounding under the fine probe. So would a random one.
    repeats = _largest(probed["repeat"]) == 0
    jitter = min(10 * fine / unit, allowance(EPS32).effect) if unit > 0 and repeats else 0
    cut = np.maximum(max(allowance(eps).effect, jitter), digits_lost)
    return Scale(spread, unit, floor + cut * np.nan_to_num(unit), eps)


def standard_deviation(values: Floats) -> float:
    """Of the finite values, at any scale; NaN for fewer than two."""
    values = _finite(values)
    if len(values) < 2:
        return np.nan
    span = np.ptp(values)
    return float(span * ((values - values[0]) / span).std(ddof=1)) if span else 0.0


def root_mean_square(distances: Floats) -> float:
    distances = _finite(distances)
    if not (largest := _largest(distances)):
        return 0.0 if len(distances) else np.nan
    return largest * float(np.sqrt(np.mean((distances / largest) ** 2)))


def spread_of(responses: xr.Dataset) -> float:
    """How far apart the maps lie for this descriptor, before any change."""
    if "between" in responses:
        # Two maps lie √2 times as far apart as either does from the mean.
        pair = 1 if responses.attrs["returns"] == "metric" else np.sqrt(2)
        return root_mean_square(responses["between"].values) / pair
    if "vector" in responses:
        return _spread_of_vectors(responses["vector"])
    return standard_deviation(responses["value"].values[:, 0])


def _spread_of_vectors(vectors: xr.DataArray) -> float:
    """The root mean square distance to the mean vector. They need not fit in memory together."""
    rows = max(1, VECTOR_VALUES // vectors.shape[1])

    def parts() -> Any:
        for start in range(0, len(vectors), rows):
            part = vectors[start : start + rows].values
            yield part[~np.isnan(part[:, 0])]

    count, total = 0, np.zeros(vectors.shape[1])
    for part in parts():
        count, total = count + len(part), total + part.sum(axis=0)
    if count < 2:
        return np.nan
    distances = [np.linalg.norm(part - total / count, axis=1) for part in parts()]
    return root_mean_square(np.concatenate(distances))


def _floor(value: Floats, largest: float, answers_in: float, eps: float) -> Floats:
    """The rounding of the value itself, which is all that 1e9 + std(F) shows under a flip."""
    last_digits = allowance(answers_in).steps * answers_in * value
    # Whatever stays within a long sum's error is a constant. Anything else gets that allowance only
    # where it is far below the descriptor's real responses.
    long_sum = allowance(eps).long_sum * value
    if largest > allowance(answers_in).long_sum * value.max():
        long_sum = np.minimum(long_sum, 1e-6 * largest)
    return last_digits + long_sum


def _own_scale(changes: Floats, distortion: float, floor: float) -> float:
    """A typical large response. The largest, as of a fourth power to gain, would hide others."""
    typical = max(distortion, np.quantile(changes, 0.75) if len(changes) else 0)
    return next((size for size in (typical, _largest(changes)) if size > floor), np.nan)


def _finite(values: Floats) -> NDArray[np.float64]:
    return values[np.isfinite(values)]


def _largest(values: Floats) -> float:
    return float(_finite(values).max(initial=0))
