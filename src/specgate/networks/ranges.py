"""Notice images that are far from the range that a model expects."""

from typing import Any

import numpy as np

from specgate.aliases import Maps
from specgate.errors import UserError

FARTHEST_NORMALIZED = 30  # normalized inputs stay within about 3 of zero


class Ranges:
    """The extremes of all the images so far, by type. One dark image among others is no fault.

    >>> ranges = Ranges()
    >>> ranges.add(np.array([0, 4095], np.uint16))
    >>> ranges.warnings()[0][:60]
    'The uint16 images reach only 4095, where white is 65535, so '
    """

    def __init__(self) -> None:
        self._extremes: dict[np.dtype[Any], tuple[float, float]] = {}
        self.farthest_input = 0.0  # of the tensors that skipped a known preprocessing

    def add(self, image: Maps) -> None:
        low, high = self._extremes.get(image.dtype, (np.inf, -np.inf))
        self._extremes[image.dtype] = min(low, float(image.min())), max(high, float(image.max()))

    def warnings(self) -> list[str]:
        found = [_warning(dtype, *extremes) for dtype, extremes in self._extremes.items()]
        if self.farthest_input > FARTHEST_NORMALIZED:
            found.append(
                f"The tensor of images reaches {self.farthest_input:g}, far from the range that "
                "the model expects. A tensor goes in as it is: normalize it, or pass arrays."
            )
        return [sentence for sentence in found if sentence]


def require_finite(finite: object, number: int) -> None:
    if not finite:
        raise UserError(f"image {number + 1} has missing or infinite values, which no model takes")


def _warning(dtype: np.dtype[Any], low: float, high: float) -> str:
    if dtype.kind in "iu":
        white = np.iinfo(dtype).max
        # 14 bits in 16 reach a quarter of white. A dim 8-bit picture is just a dim picture.
        if high <= white / (4 if dtype.itemsize > 1 else 16):
            return (
                f"The {dtype.name} images reach only {high:g}, where white is {white}, so the "
                "model sees them as dark, far from the range that it expects. If they have fewer "
                "bits, as 12 in 16, divide them by their own white and pass them as floats."
            )
    elif low < -0.5 or high > 2 or high < 1 / 16:
        return (
            f"The {dtype.name} images range from {low:g} to {high:g}, far from the range that the "
            "model expects: 0 for black to 1 for white. Rescale them, as by dividing by 255."
        )
    return ""
