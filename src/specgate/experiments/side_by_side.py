"""What the gate, a ridge readout and CCA each can see, with rows as the stimuli."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from numpy.random import Generator

from specgate.aliases import Floats
from specgate.experiments.observations import observations
from specgate.readout import Representation, compare
from specgate.spectral import gate
from specgate.transforms.intensity import affine
from specgate.transforms.linear import invertible, orthogonal, orthogonal_fixing_ones

OBSERVERS = ["gate", "ridge", "cca"]
# Who sees each change in exact arithmetic, but for the two exceptions in `_predicted`.
SEEN_BY = {
    "offset": [],
    "column_permutation": [],
    "gain": ["ridge"],
    "row_permutation": ["ridge", "cca"],
    "transpose": ["ridge", "cca"],
    "orthogonal_fixing_ones": [],
    "orthogonal": ["gate"],
    "invertible": ["gate", "ridge"],
}


def run(
    maps: xr.DataArray, *, ridge: float, gain: float, offset: float, tolerance: float, seed: int
) -> xr.Dataset:
    F, seeds = maps.values, seed + maps["map"].values
    shape = (len(F), len(SEEN_BY), len(OBSERVERS))
    effect = np.full(shape, np.nan)
    sees, vacuous, doubtful, predicted = np.zeros((4, *shape), bool)
    for m, X in enumerate(F):
        changed = _changes(X, np.random.default_rng(seeds[m]), gain, offset)
        original, gate_before, spans_all = _representation(X), gate(X), _spans_all(X)
        for c, name in enumerate(SEEN_BY):
            Y = changed[name]
            effect[m, c, 0] = abs(gate(Y) - gate_before)
            sees[m, c, 0] = effect[m, c, 0] > tolerance
            predicted[m, c] = list(_predicted(name, X, Y, spans_all and _spans_all(Y), tolerance))
            other = _representation(Y)
            for o, b in ((1, ridge), (2, 0)):
                if original is None or other is None:
                    doubtful[m, c, o] = True
                    continue
                found = compare(original, other, b=b)
                effect[m, c, o], sees[m, c, o] = found.gap, found.distinguishable
                vacuous[m, c, o], doubtful[m, c, o] = found.vacuous, found.ill_determined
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


def _predicted(
    change: str, X: Floats, Y: Floats, both_span_all: bool, tolerance: float
) -> Iterator[bool]:
    blind = set(OBSERVERS) - set(SEEN_BY[change])
    # The gate's one mean is all that an orthogonal map can disturb.
    if change == "orthogonal" and max(abs(X.mean()), abs(Y.mean())) < tolerance * X.std():
        blind.add("gate")
    # Columns that span every centered signal span the same space, however they are changed.
    if both_span_all:
        blind.add("cca")
    return (observer not in blind for observer in OBSERVERS)


def _spans_all(F: Floats) -> bool:
    return bool(np.linalg.matrix_rank(F - F.mean(axis=0)) >= len(F) - 1)


def _representation(F: Floats) -> Representation | None:
    """None for a map whose rows are all alike: it gives a readout nothing to decode."""
    return Representation(F) if np.ptp(F, axis=0).any() else None
