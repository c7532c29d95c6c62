"""Each descriptor's value on each transformed map, with its rounding noise there."""

from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr

from specgate.aliases import Floats
from specgate.descriptors.panel import Panel
from specgate.experiments.observations import observations
from specgate.sources.collection import Status, status_of
from specgate.spectral.batching import BLOCK_PIXELS
from specgate.transforms.catalogue import TRANSFORMATIONS

PROBES = 3
COARSE = 64
TINIEST = np.finfo(np.float64).smallest_subnormal
EPS64, EPS32 = (float(np.finfo(dtype).eps) for dtype in (np.float64, np.float32))
# The first case is the map as it is.
CASES = [("none", 0.0)] + [
    (name, float(strength)) for name, kind in TRANSFORMATIONS.items() for strength in kind.strengths
]


def run(maps: xr.DataArray, panel: Panel, eps: float) -> xr.Dataset:
    """`eps` is that of the precision which the panel works in."""
    value, noise = np.full((2, len(maps), len(CASES), len(panel.names)), np.nan)
    changed, flat = np.zeros((2, len(maps), len(CASES)), bool)
    failure = np.full(changed.shape, "", object)
    for m, (F, seed) in enumerate(zip(maps.values, maps["seed"].values.tolist(), strict=True)):
        probes = _probes(F.size, np.random.default_rng([seed, 1]))
        for cases, G in _in_blocks(F, seed):
            status = status_of(G)
            finite = status != Status.NOT_FINITE  # a gain can overflow
            at, G = (m, np.array(cases)[finite]), G[finite]
            changed[at] = [_differs(each, F) for each in G]
            flat[at] = status[finite] == Status.FLAT
            value[at], noise[at], failure[at] = _with_noise(panel, G, probes, eps)
    names, strengths = zip(*CASES, strict=True)
    return observations(
        "Descriptors' responses to transformations",
        maps,
        {"case": (np.arange(len(CASES)), "case"), "descriptor": (panel.names, "descriptor")},
        value=(value, "the descriptor's value on the transformed map"),
        noise=(noise, "its rounding noise there"),
        changed=(changed, "whether the transformation changed the map"),
        flat=(flat, "whether the transformed map is flat"),
        **({"failure": (failure, "what went wrong")} if panel.foreign else {}),
    ).assign_coords(
        transformation=("case", list(names), {"long_name": "transformation"}),
        strength=("case", list(strengths), {"long_name": "strength"}),
        eps=("descriptor", [eps] * len(panel.names), {"long_name": "eps of its precision"}),
    )


def transformed(F: Floats, case: int, seed: int) -> Floats:
    name, strength = CASES[case]
    with np.errstate(all="ignore"):
        return TRANSFORMATIONS[name].apply(F, strength, seed) if case else F


def working_precision(panel: Panel, maps: Sequence[Floats]) -> float:
    """The eps of float32 for a descriptor that behaves as if it used that, or else of float64.

    Such a descriptor is deaf to a change far below float32's resolution and hears a coarse one.
    The type of what it returns proves nothing, as `float(tensor)` is a float64.
    """
    if not panel.foreign:
        return EPS64
    heard = np.zeros(2, int)
    for F in maps:
        # From the middle of each pixel's rounding interval, the fine change cannot tip it over.
        mantissa, exponent = np.frexp(F)
        start = np.ldexp(mantissa.astype(np.float32).astype(np.float64), exponent)
        shake = np.random.default_rng(0).uniform(-1, 1, (PROBES, *F.shape))
        before = panel(start[None]).values
        heard += [
            np.count_nonzero(abs(panel(start * (1 + size * shake)).values - before) > 0)
            for size in (2.0**-38, 2.0**-10)
        ]
    return EPS32 if 2 * heard[0] < heard[1] else EPS64


def _in_blocks(F: Floats, seed: int) -> Iterator[tuple[list[int], Floats]]:
    """Every case of one map, stacked by shape so that small maps cost few calls."""
    cases: list[int] = []
    block: list[Floats] = []
    for case in range(len(CASES)):
        G = transformed(F, case, seed)
        if block and (G.shape != block[0].shape or len(block) * F.size * PROBES > BLOCK_PIXELS):
            yield cases, np.array(block)
            cases, block = [], []
        cases.append(case)
        block.append(G)
    yield cases, np.array(block)


def _differs(G: Floats, F: Floats) -> bool:
    """By more than the rounding of a transformation that has nothing to do, as gamma on a mask."""
    with np.errstate(over="ignore"):
        return G.shape != F.shape or abs(G - F).max() > 4 * EPS64 * abs(F).max()


def _probes(pixels: int, rng: np.random.Generator) -> list[tuple[int, Floats]]:
    """Changes of one rounding step, and the factor that each is magnified by to be measured.

    A long sum can swallow the plain ones whole, and still round otherwise in another order. So the
    mean of an odd function would seem free of noise, and sensitive to a shift.
    """
    signs = rng.choice([-1.0, 1.0], (PROBES, pixels))
    return [*((1, each) for each in signs), (COARSE, rng.random(pixels))]


def _with_noise(
    panel: Panel, maps: Floats, probes: list[tuple[int, Floats]], eps: float
) -> tuple[Floats, Floats, list[str]]:
    """Noise is the largest response to eps · max|F| in each non-zero pixel, or eps · |value|."""
    value, failures = panel(maps)
    step = (maps != 0) * np.maximum(eps * abs(maps).max(axis=(1, 2), keepdims=True), TINIEST)
    noise = np.maximum(eps * abs(value), TINIEST)
    for factor, probe in probes:
        shaken = panel(maps + factor * step * probe.reshape(maps.shape[1:])).values
        noise = np.fmax(noise, abs(shaken - value) / factor)  # a probe that fails tells nothing
    return value, noise, failures
