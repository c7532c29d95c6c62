"""The built-in transformations of an audit, and the strengths that each is tried at."""

from collections.abc import Callable

import numpy as np

from specgate.numeric import Floats
from specgate.transforms import colour, corruptions, geometry
from specgate.transforms.transformation import Transformation

Change = Callable[[Floats, float, np.random.Generator], Floats]
DEVIATIONS = "standard deviations"


def _unseeded(change: Callable[[Floats, float], Floats]) -> Change:
    return lambda F, strength, rng: change(F, strength)


def _offset(F: Floats, deviations: float) -> Floats:
    return F + deviations * corruptions.contrast(F)


FOR_ANY_MAP = {
    # A power of two would change no digit of the map, and so test nothing of the arithmetic.
    "gain": Transformation(_unseeded(np.multiply), (0.3, 0.7, 1.7, 10), unit="factor"),
    "offset": Transformation(_unseeded(_offset), (-2, -0.5, 0.5, 2), unit=DEVIATIONS),
    "negation": Transformation(lambda F, _, rng: -F),
    "row_column_permutation": Transformation(
        lambda F, _, rng: geometry.row_column_permutation(F, rng)
    ),
    "transpose": Transformation(lambda F, _, rng: F.swapaxes(0, 1)),
    "flip": Transformation(lambda F, axis, rng: np.flip(F, axis), (0, 1), unit="axis"),
    "circular_shift": Transformation(
        _unseeded(geometry.circular_shift), (0.1, 0.25, 0.5), unit="share of the height"
    ),
    "pixel_shuffle": Transformation(
        geometry.pixel_shuffle, (0.1, 0.3, 1), unit="share of the pixels"
    ),
    "noise": Transformation(
        corruptions.noise, (0.03, 0.1, 0.3, 1), unit=DEVIATIONS, caveat="mean removed"
    ),
    "blur": Transformation(_unseeded(corruptions.blur), (0.5, 1, 2), unit="σ in pixels"),
    "gamma": Transformation(
        _unseeded(corruptions.gamma), (0.5, 0.8, 2), unit="exponent", caveat="extremes kept"
    ),
    "clipping": Transformation(
        _unseeded(corruptions.clipping), (0.02, 0.1, 0.3), unit="share of the range"
    ),
    "quantization": Transformation(
        _unseeded(corruptions.quantization), (64, 16, 4), unit="levels", caveat="extremes kept"
    ),
    "illumination_ramp": Transformation(
        _unseeded(corruptions.illumination_ramp),
        (0.2, 1, 4),
        unit=DEVIATIONS,
        caveat="mean removed",
    ),
}
FOR_IMAGES = {
    "jpeg": Transformation(_unseeded(corruptions.jpeg), (90, 50, 10), unit="quality"),
    "quarter_turn": Transformation(lambda F, _, rng: np.rot90(F)),
    "rotation": Transformation(_unseeded(geometry.rotation), (2, 10, 30), unit="degrees"),
    "resize": Transformation(_unseeded(geometry.resize), (0.8, 0.5), unit="factor"),
}
FOR_COLOUR = {
    "hue": Transformation(_unseeded(colour.hue), (10, 45, 150), color=True, unit="degrees"),
    "saturation": Transformation(
        _unseeded(colour.saturation), (0.8, 0.5, 0.2), color=True, unit="factor", caveat="grey kept"
    ),
}
TRANSFORMATIONS = FOR_ANY_MAP | FOR_IMAGES | FOR_COLOUR
