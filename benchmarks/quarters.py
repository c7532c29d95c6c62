"""Pictures to audit: the quarters of twelve photographs that come with scikit-image.

All twelve are CC0, in the public domain, or have no known restrictions.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from skimage import data

NAMES = (
    *("astronaut", "chelsea", "coffee", "rocket", "hubble_deep_field", "retina"),
    *("immunohistochemistry", "camera", "coins", "brick", "grass", "gravel"),
)


def quarters(side: int) -> dict[str, NDArray[np.uint8]]:
    """48 pictures (side, side, 3), by name. The first twelve are of different photographs."""
    found = {}
    for number, name in product(range(4), NAMES):
        whole = Image.fromarray(getattr(data, name)()).convert("RGB")
        square = np.asarray(ImageOps.fit(whole, (2 * side, 2 * side), Image.Resampling.LANCZOS))
        top, left = (side * each for each in divmod(number, 2))
        found[f"{name.partition('_')[0][:12]} {number + 1}"] = square[top:, left:][:side, :side]
    return found
