"""The descriptors of the paper, and of channel attention and pruning."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from specgate.aliases import Floats
from specgate.descriptors.panel import Readings
from specgate.errors import UserError
from specgate.settings.studies import DCT
from specgate.spectral import difference_energy, gate, participation
from specgate.spectral.batching import BLOCK_PIXELS, squared_norms
from specgate.spectral.centering import Centered, center


class Block:
    """Maps F of one shape, with the work that several descriptors share."""

    def __init__(self, F: Floats) -> None:
        self.F, self.pixels = F, F[0].size

    @cached_property
    def Z(self) -> Centered:
        return center(self.F)

    @cached_property
    def singular_values(self) -> Floats:
        """Of the centered maps, up to a factor for each map."""
        return np.linalg.svdvals(self.Z.values)


def _spectral(function: Callable[..., Floats], block: Block, **options: str) -> Floats:
    if min(block.F.shape[1:]) < 2:
        return np.full(len(block.F), np.nan)
    return function(block.F, threads=1, **options)


def _std(block: Block) -> Floats:
    return np.ldexp(np.sqrt(block.Z.energy / block.pixels), block.Z.exponent)


def _stable_rank(block: Block) -> Floats:
    return block.Z.energy / block.singular_values[:, 0] ** 2


def _effective_rank(block: Block) -> Floats:
    p = block.singular_values / block.singular_values.sum(axis=1, keepdims=True)
    return np.exp(-np.where(p == 0, 0, p * np.log(p)).sum(axis=1))


def _kurtosis(block: Block) -> Floats:
    return block.pixels * squared_norms(np.square(block.Z.values)) / block.Z.energy**2


def _dct(u: int, v: int, block: Block) -> Floats:
    def basis(k: int, n: int) -> Floats:
        return np.sqrt((2 if k else 1) / n) * np.cos(np.pi * k * (np.arange(n) + 0.5) / n)

    _, height, width = block.F.shape
    return np.vecdot(block.F @ basis(v, width), basis(u, height))


DESCRIPTORS: dict[str, Callable[[Block], Floats]] = {
    "gate": partial(_spectral, gate),
    "gate_uncentered": partial(_spectral, gate, centering="none"),
    "participation": partial(_spectral, participation),
    "difference_energy": partial(_spectral, difference_energy),
    "mean": lambda block: block.F.mean(axis=(1, 2)),
    "max": lambda block: block.F.max(axis=(1, 2)),
    "std": _std,
    "stable_rank": _stable_rank,
    "effective_rank": _effective_rank,
    "kurtosis": _kurtosis,
    "active_fraction": lambda block: (block.F > 0).mean(axis=(1, 2)),
}


def built_in_function(name: str) -> Callable[[Floats], Floats]:
    """The built-in descriptor of this name, as a function of a batch (N, H, W)."""
    if name not in DESCRIPTORS and not DCT.fullmatch(name):
        choice = ", ".join(DESCRIPTORS)
        raise UserError(f"no descriptor is called {name!r}; choose from {choice} and dct_U_V")
    group = BuiltIn([name])
    return lambda maps: group(maps).values[:, 0]


class BuiltIn:
    """A panel of built-in descriptors.

    >>> BuiltIn(["gate", "max", "kurtosis"])(np.array([[[3.0, 1], [1, 3]]])).values
    array([[1., 3., 1.]])
    """

    foreign = False

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._functions = [
            partial(_dct, int(dct[1]), int(dct[2]))
            if (dct := DCT.fullmatch(name))
            else DESCRIPTORS[name]
            for name in names
        ]

    def __call__(self, maps: Floats) -> Readings:
        values = np.empty((len(maps), len(self.names)))
        size = max(1, BLOCK_PIXELS // (maps.shape[1] * maps.shape[2]))
        with np.errstate(all="ignore"):  # a ratio is undefined on a flat map
            for start in range(0, len(maps), size):
                block = Block(maps[start : start + size])
                for column, function in enumerate(self._functions):
                    values[start : start + size, column] = function(block)
        return Readings(np.where(np.isfinite(values), values, np.nan), [""] * len(maps))
