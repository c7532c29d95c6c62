"""A user's metamer as a dataset, with the values that it has exactly and as an 8-bit file."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from specgate.aliases import Floats, Maps
from specgate.synthesis.metamers import Problem
from specgate.synthesis.pictures import as_bounds, as_picture
from specgate.transforms.colour import in_grey


def run(
    descriptors: Mapping[str, Any],
    target: Maps,
    through_png: Callable[[Maps], Floats],
    start: Maps | None = None,
    original: Maps | None = None,
    grey: bool = False,
    bounds: tuple[float, float] | None = (0, 1),
    **options: Any,
) -> xr.Dataset:
    """`through_png` saves 8-bit levels, and returns what the file holds, from 0 to 1."""

    def prepared(picture: Maps, role: str) -> Maps:
        return in_grey(as_picture(picture, role, as_bounds(bounds))[None])[0] if grey else picture

    problem = Problem(
        descriptors,
        prepared(target, "target"),
        "noise" if start is None else prepared(start, "start"),
        bounds=bounds,
        original=None if original is None else prepared(original, "original"),
        **options,
    )
    found = problem.solve()
    black, white = _png_range(found.image, found.bounds)
    levels = np.round(255 * (found.image - black) / (white - black)).astype(np.uint8)
    in_png = problem.matches(black + (white - black) * through_png(levels))

    def end_to_end(matches: Mapping[str, Any], field: str) -> Floats:
        return np.concatenate([np.ravel(getattr(match, field)) for match in matches.values()])

    exact, axes = found.matches, ("y", "x", "colour")
    sizes = [np.size(match.value) for match in exact.values()]
    own = axes[: found.image.ndim]
    variables = {
        "metamer": (own, found.image, "the image that was found"),
        "start": (own, found.start, "the image that it began as"),
        "target": ([f"target_{a}" for a in axes[: found.target.ndim]], found.target, "the target"),
        "value": ("number", end_to_end(exact, "value"), "of the metamer"),
        "target_value": ("number", end_to_end(exact, "target_value"), "of the target"),
        "start_value": ("number", end_to_end(exact, "start_value"), "of the start"),
        "png_value": ("number", end_to_end(in_png, "value"), "of metamer.png, read back"),
        "error": ("descriptor", end_to_end(exact, "error"), "mismatch left, over the start's"),
        "png_error": ("descriptor", end_to_end(in_png, "error"), "the same, of metamer.png"),
    }
    return xr.Dataset(
        {key: (dims, data, {"long_name": text}) for key, (dims, data, text) in variables.items()},
        coords={
            "descriptor": ("descriptor", list(exact), {"long_name": "descriptor"}),
            "owner": ("number", np.repeat(list(exact), sizes), {"long_name": "its descriptor"}),
        },
        attrs={
            "title": "A metamer, with its target and its start",
            "converged": int(found.converged),
            "reason": found.reason,
            "calls": found.calls,
            "correlation": found.correlation,
            "distance": found.distance,
            "bounds": list(found.bounds),
            "png_range": [black, white],
        },
    )


def _png_range(image: Floats, bounds: tuple[float, float]) -> tuple[float, float]:
    """What black and white stand for: 0 and 1 if they can, or else the bounds or the extremes."""
    low, high = np.where(np.isfinite(bounds), bounds, [image.min(), image.max()]).tolist()
    return (0.0, 1.0) if low >= 0 and high <= 1 else (low, high if high > low else low + 1)
