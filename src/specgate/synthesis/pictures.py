"""Check the images and limits that a caller gives."""

from typing import Any, TypeAlias

import numpy as np

from specgate.aliases import Floats
from specgate.errors import UserError
from specgate.tensors import as_array, is_tensor
from specgate.transforms.colour import in_colour, in_grey

Bounds: TypeAlias = tuple[float | None, float | None] | None

FEWEST_CALLS = 10
MAX_VALUES = 2048 * 2048  # differences hold some fifty directions, each of the image's size


def as_bounds(bounds: Bounds) -> tuple[float, float]:
    try:
        low, high = (None, None) if bounds is None else bounds
        low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    except (TypeError, ValueError):
        raise UserError(f"bounds must be (lowest, highest) or None, not {bounds!r}") from None
    if not low < high:
        raise UserError(f"the lower bound must be below the upper one, not {bounds!r}")
    return low, high


def as_picture(given: Any, role: str, bounds: tuple[float, float]) -> Floats:
    """A float64 copy, (H, W) or (H, W, 3). With bounds (0, 1), white in uint8 or uint16 is 1."""
    if np.ma.is_masked(given):
        raise UserError(f"the {role} has masked pixels; fill them first")
    values = as_array(given)
    if not np.can_cast(values.dtype, np.float64, "same_kind"):
        kind = type(given).__name__ if values.ndim == 0 else values.dtype
        raise UserError(f"the {role} must be an array of real numbers, not {kind}")
    shape = values.shape
    while values.ndim > 2 and len(values) == 1:
        values = values[0]
    if is_tensor(given) and values.ndim == 3 and len(values) == 3 and values.shape[2] != 3:
        values = np.moveaxis(values, 0, 2)
    if values.ndim < 2 or values.shape[2:] not in ((), (3,)) or min(values.shape[:2]) < 2:
        raise UserError(
            f"the {role} must be one image of 2×2 or more, (H, W) or (H, W, 3), not {shape}"
        )
    if values.size > MAX_VALUES:
        raise UserError(
            f"the {role} has {values.size:,} values, and the limit is {MAX_VALUES:,}; "
            "crop or shrink it"
        )
    picture = np.array(values, np.float64, order="C")
    if not np.isfinite(picture).all():
        raise UserError(f"the {role} holds NaN or infinity")
    if values.dtype in (np.uint8, np.uint16) and bounds == (0, 1):
        picture /= np.iinfo(values.dtype).max
    return picture


def in_colours_of(model: Floats, picture: Floats) -> Floats:
    return (in_colour if model.ndim == 3 else in_grey)(picture[None])[0]


def share_outside(picture: Floats, bounds: tuple[float, float]) -> float:
    return float(np.mean((picture < bounds[0]) | (picture > bounds[1])))


def outside_message(picture: Floats, role: str, bounds: tuple[float, float]) -> str:
    return (
        f"the {role} runs from {picture.min():.6g} to {picture.max():.6g}, outside the bounds "
        f"({bounds[0]:g}, {bounds[1]:g})"
    )


def contrast_of(pictures: list[Floats], bounds: tuple[float, float]) -> float:
    """A typical deviation of a pixel, also for flat pictures."""
    span = bounds[1] - bounds[0]
    spread = max(picture.std() if np.ptp(picture) else 0.0 for picture in pictures)
    size = max(abs(picture).max() for picture in pictures)
    return float(min(spread or size / 4 or 0.25, span / 2))


def check_calls(max_calls: int) -> None:
    if not (isinstance(max_calls, int | np.integer) and max_calls >= FEWEST_CALLS):
        raise UserError(f"max_calls must be a whole number from {FEWEST_CALLS}, not {max_calls!r}")
