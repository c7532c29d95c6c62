"""A family of the user's own, from FILE.py:FUNCTION, with a check of each map that it returns."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path

import numpy as np
from numpy.random import Generator

from specgate.errors import UserError
from specgate.references import parse_reference
from specgate.sources.families import Draw
from specgate.tensors import as_array
from specgate.usercode import describe_error, load, silenced

MAX_VALUE = 1e150  # whose square is still a float


def load_family(
    reference: str, files: Mapping[str, Path] | None = None
) -> Callable[[Generator, int], Draw]:
    """The user's `function(rng, n)` returns an n×n array, or a `Draw` to store its parameters."""
    function, (_, name, arguments) = load(reference, files), parse_reference(reference)

    def draw(rng: Generator, n: int) -> Draw:
        try:
            with silenced():
                made = function(rng, n, **arguments)
            values, drawn = made if isinstance(made, Draw) else (made, {})
            raw = as_array(values)
            parameters = {f"{name}_{key}": float(value) for key, value in drawn.items()}
        except (Exception, SystemExit) as error:
            raise UserError(
                f"the family {reference}, called as {name}(rng, {n}), "
                f"raised {describe_error(error)}"
            ) from error
        if raw.shape != (n, n) or raw.dtype.kind not in "biuf":
            raise UserError(
                f"the family {reference} should return a real array of shape {(n, n)}, "
                f"not one of {raw.dtype} and shape {raw.shape}"
            )
        raw = raw.astype(np.float64, order="C")  # a copy, in case it fills one array each time
        if not (abs(raw) < MAX_VALUE).all():
            raise UserError(f"the family {reference} returned NaN, or a value past {MAX_VALUE:g}")
        return Draw(raw, parameters)

    def repeatable(rng: Generator, n: int) -> Draw:
        first = draw(deepcopy(rng), n)
        if not np.array_equal(first.raw, draw(rng, n).raw):
            raise UserError(
                f"the family {reference} gave two different maps from one seed; "
                "take every random number from its argument rng"
            )
        return first

    return repeatable
