"""The pairs of photographs for benchmarks/metamers.py: scikit-image's scenes, and our two."""

from pathlib import Path

import numpy as np
import skimage

BUNDLED = Path(__file__).parents[1] / "resources" / "photos"
SCENES = ("camera", "chelsea", "astronaut", "coffee", "rocket", "coins", "moon")


def pairs_of(size: int, count: int, color: bool = False) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to 90 pairs (target, start). In each ten, every photograph is both once."""
    originals = [getattr(skimage.data, name)() for name in SCENES]
    originals.append(skimage.data.stereo_motorcycle()[0])
    originals += [skimage.io.imread(BUNDLED / f"{name}.png") for name in ("raccoon", "ascent")]
    photos = [_square(each, size, color) for each in originals]
    shifts = (1, 7, 3, 9, 5, 2, 8, 4, 6)
    return [(photos[i], photos[(i + shift) % 10]) for shift in shifts for i in range(10)][:count]


def _square(photo: np.ndarray, size: int, color: bool) -> np.ndarray:
    """The central square, resized and rounded to 8 bits, so that it has a file's ties."""
    photo = skimage.color.gray2rgb(photo) if photo.ndim == 2 else photo
    side = min(photo.shape[:2])
    top, left = ((length - side) // 2 for length in photo.shape[:2])
    photo = skimage.transform.resize(photo[top : top + side, left : left + side], (size, size))
    return np.round(255 * (photo if color else skimage.color.rgb2gray(photo))) / 255
