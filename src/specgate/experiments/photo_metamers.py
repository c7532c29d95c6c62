"""Give each of two photographs the other's gate, and then the other's whole spectrum."""

from pathlib import Path

import numpy as np
import xarray as xr

from specgate.spectral import gate
from specgate.store import open_dataset
from specgate.synthesis.gradients import singular_values
from specgate.synthesis.metamers import metamer

DESCRIPTORS = {"gate": "gate", "spectrum": singular_values}
LARGEST_SIDE = 192  # a Jacobian of the spectrum grows with the cube of the side
MAX_CALLS = 200


def run(photos: Path) -> xr.Dataset:
    """Of more than two photographs the first two are used, and of large ones the middle."""
    with open_dataset(photos) as collection:
        pair = collection.isel(map=[0, 1])
        middle = {axis: _middle(pair.sizes[axis]) for axis in ("y", "x")}
        originals, names = pair["maps"].isel(middle).values, pair["photo"].values
    found = [
        [metamer(each, other, own, max_calls=MAX_CALLS) for each in DESCRIPTORS.values()]
        for own, other in (originals, originals[::-1])
    ]
    images = np.array([[each.image for each in row] for row in found])
    errors = [[each.error for each in row] for row in found]
    both = ("photo", "matched")
    variables = {
        "original": (("photo", "y", "x"), originals, "grey level, from 0 to 1"),
        "original_gate": ("photo", gate(originals), "its gate"),
        "original_spectrum": (("photo", "k"), [*map(singular_values, originals)], "centered σ"),
        "metamer": ((*both, "y", "x"), images, "the photograph with the other's value"),
        "gate": (both, gate(images), "the metamer's gate"),
        "spectrum": ((*both, "k"), [[*map(singular_values, row)] for row in images], "centered σ"),
        "error": (both, errors, "mismatch left, over the original's"),
    }
    return xr.Dataset(
        {key: (dims, data, {"long_name": text}) for key, (dims, data, text) in variables.items()},
        coords={"photo": names, "matched": list(DESCRIPTORS)},
    )


def _middle(length: int) -> slice:
    first = max(0, (length - LARGEST_SIDE) // 2)
    return slice(first, first + LARGEST_SIDE)
