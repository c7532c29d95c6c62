"""The transformations of an audit, and the strengths that each is tried at."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from specgate.aliases import Floats
from specgate.transforms import corruptions
from specgate.transforms.arrangement import draw_permutations, permute
from specgate.transforms.corruptions import contrast
from specgate.transforms.intensity import affine, noise_like


class Transformation(NamedTuple):
    apply: Callable[[Floats, float, int], Floats]  # a map that is not flat, a strength and a seed
    strengths: tuple[float, ...] = (1,)
    unit: str = ""  # what a strength measures, if it is a matter of degree


def _offset(F: Floats, deviations: float, seed: int) -> Floats:
    return affine(F, offset=deviations * contrast(F))


def _permutation(F: Floats, strength: float, seed: int) -> Floats:
    return permute(F[None], *draw_permutations([seed], F.shape))[0]


def _circular_shift(F: Floats, share: float, seed: int) -> Floats:
    return np.roll(F, [max(1, round(share * side)) for side in F.shape], (0, 1))


def _pixel_shuffle(F: Floats, share: float, seed: int) -> Floats:
    chosen = np.random.default_rng(seed).permutation(F.size)[: max(2, round(share * F.size))]
    pixels = F.flatten()
    pixels[chosen] = pixels[np.roll(chosen, 1)]
    return pixels.reshape(F.shape)


def _noise(F: Floats, deviations: float, seed: int) -> Floats:
    scale = np.ptp(F)  # keeps the squares in range
    return F + deviations * scale * noise_like(F[None] / scale, [seed])[0]


def _unseeded(change: Callable[[Floats, float], Floats]) -> Callable[[Floats, float, int], Floats]:
    return lambda F, strength, seed: change(F, strength)


TRANSFORMATIONS = {
    # A power of two would change no digit of the map, and so test nothing of the arithmetic.
    "gain": Transformation(_unseeded(affine), (0.3, 0.7, 1.7, 10), "factor"),
    "offset": Transformation(_offset, (-2, -0.5, 0.5, 2), "standard deviations"),
    "negation": Transformation(_unseeded(lambda F, _: -F)),
    "row_column_permutation": Transformation(_permutation),
    "transpose": Transformation(_unseeded(lambda F, _: F.T)),
    "flip": Transformation(_unseeded(lambda F, axis: np.flip(F, int(axis))), (0, 1)),
    "circular_shift": Transformation(_circular_shift, (0.1, 0.25, 0.5), "share of each side"),
    "pixel_shuffle": Transformation(_pixel_shuffle, (0.1, 0.3, 1), "share of the pixels"),
    "noise": Transformation(_noise, (0.03, 0.1, 0.3, 1), "standard deviations"),
    "blur": Transformation(_unseeded(corruptions.blur), (0.5, 1, 2), "σ in pixels"),
    "gamma": Transformation(_unseeded(corruptions.gamma), (0.5, 0.8, 2), "exponent"),
    "clipping": Transformation(
        _unseeded(corruptions.clipping), (0.02, 0.1, 0.3), "share of the range"
    ),
    "quantization": Transformation(_unseeded(corruptions.quantization), (64, 16, 4), "levels"),
    "illumination_ramp": Transformation(
        _unseeded(corruptions.illumination_ramp), (0.2, 1, 4), "standard deviations"
    ),
}
