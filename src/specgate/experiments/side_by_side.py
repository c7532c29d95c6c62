"""What the gate, a ridge readout and CCA each can see, with rows as the stimuli."""

import numpy as np
import xarray as xr
from numpy.random import Generator

from specgate.aliases import Floats
from specgate.experiments.observations import observations
from specgate.experiments.side_by_side_theory import (
    CUTS,
    OBSERVERS,
    SEEN_BY,
    predict,
    rounding_of,
)
from specgate.readout import Representation, compare
from specgate.spectral import gate
from specgate.transforms.intensity import affine
from specgate.transforms.linear import invertible, orthogonal, orthogonal_fixing_ones


def run(
    maps: xr.DataArray, *, ridge: float, gain: float, offset: float, tolerance: float, seed: int
) -> xr.Dataset:
    F, seeds = maps.values, seed + maps["map"].values
    shape = (len(F), len(SEEN_BY), len(OBSERVERS))
    effect = np.full(shape, np.nan)
    sees, vacuous, doubtful, predicted = np.zeros((4, *shape), bool)
    for m, X in enumerate(F):
        changed = _changes(X, np.random.default_rng(seeds[m]), gain, offset)
        original, gate_before = _representation(X), gate(X)
        for c, name in enumerate(SEEN_BY):
            Y = changed[name]
            effect[m, c, 0] = abs(gate(Y) - gate_before)
            sees[m, c, 0] = effect[m, c, 0] > tolerance
            low, high = sorted([tolerance, max(_gate_rounding(X), _gate_rounding(Y))])
            doubtful[m, c, 0] = low < effect[m, c, 0] <= high  # the two limits disagree on it
            predicted[m, c], too_close = predict(name, X, Y)
            other = _representation(Y)
            for o, b in ((1, ridge), (2, 0)):
                if original is None or other is None:
                    doubtful[m, c, o] = True
                    continue
                found = compare(original, other, b=b)
                effect[m, c, o], sees[m, c, o] = found.gap, found.distinguishable
                vacuous[m, c, o], doubtful[m, c, o] = found.vacuous, found.ill_determined
            doubtful[m, c] |= too_close
    return observations(
        "The gate and linear readouts side by side",
        maps,
        {
            "change": (list(SEEN_BY), "how the map is changed; matrices act on its columns"),
            "observer": (OBSERVERS, "the gate, a ridge readout, or CCA"),
        },
        seed=(seeds, "seed of the permutations and matrices"),
        effect=(effect, "absolute change of the gate, or the readouts' gap"),
        sees=(sees, "whether the observer tells the two maps apart"),
        vacuous=(vacuous, "whether CCA would match any two maps of these ranks"),
        ill_determined=(doubtful, "whether the verdict hangs on rounding or the rank cut"),
        predicted=(predicted, "whether it sees the change in exact arithmetic"),
    )


def _changes(F: Floats, rng: Generator, gain: float, offset: float) -> dict[str, Floats]:
    height, width = F.shape
    return {
        "offset": affine(F, offset=offset),
        "column_permutation": F[:, rng.permutation(width)],
        "gain": affine(F, gain),
        "row_permutation": F[rng.permutation(height)],
        "transpose": F.T,
        "orthogonal_fixing_ones": F @ orthogonal_fixing_ones(rng, width),
        "orthogonal": F @ orthogonal(rng, width),
        "invertible": F @ invertible(rng, width),
    }


def _gate_rounding(F: Floats) -> float:
    """How far rounding can move the gate, by the paper's bound. At a flat map it has no limit."""
    contrast = np.linalg.norm(F - F.mean())
    return 4 * rounding_of(F) / contrast if contrast else np.inf


def _representation(F: Floats) -> Representation | None:
    """None for a map whose rows are alike to rounding: it gives a readout nothing to decode."""
    if np.linalg.norm(F - F.mean(axis=0)) <= CUTS.max() * rounding_of(F):
        return None
    return Representation(F)
