"""The cases of an audit: each transformation at each of its strengths."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from specgate.descriptors.naming import is_built_in
from specgate.errors import UserError, describe_error
from specgate.numeric import EPS64, Floats, Maps, as_array, is_real
from specgate.sources.index import as_floats
from specgate.state import silenced
from specgate.transforms.catalogue import FOR_ANY_MAP, FOR_COLOUR, FOR_IMAGES, TRANSFORMATIONS
from specgate.transforms.colour import in_colour, luminance
from specgate.transforms.transformation import Transformation
from specgate.usercode import load


class Case(NamedTuple):
    transformation: str
    strength: float


class Changed(NamedTuple):
    map: Floats | None  # None if the transformation failed
    failure: str = ""


class Original:
    """A map before any change, as a descriptor sees it: in grey, or with `color` in R, G and B."""

    def __init__(self, stored: Maps, seed: int, color: bool) -> None:
        self._stored, self.seed = stored, seed
        self.map = as_floats(stored, color)[0]
        if stored.dtype.kind == "f":
            self.map = with_ties(self.map)

    @cached_property
    def in_colour(self) -> Floats:
        return self.map if self.map.ndim == 3 else as_floats(self._stored, color=True)[0]


class Cases:
    """The first case is the map as it is."""

    def __init__(self, transformations: Mapping[str, Transformation]) -> None:
        self.transformations = dict(transformations)
        self._cases = [Case("none", 0)]
        for name, transformation in transformations.items():
            self._cases += [Case(name, strength) for strength in transformation.strengths]

    def __len__(self) -> int:
        return len(self._cases)

    def __getitem__(self, case: int) -> Case:
        return self._cases[case]

    def apply(self, case: int, original: Original) -> Changed:
        """A map turns grey before it is changed, so that equal greys stay equal.

        Only a transformation that needs colour comes first.
        """
        if case == 0:
            return Changed(original.map)
        name, strength = self._cases[case]
        transformation = self.transformations[name]
        start = original.in_colour if transformation.color else original.map
        G, failure = _apply(transformation, start, strength, original.seed)
        if G is None or G.ndim == original.map.ndim:
            return Changed(G, failure)
        return Changed(in_colour(G[None])[0] if G.ndim == 2 else with_ties(luminance(G)))

    def coordinates(self) -> dict[str, Any]:
        names, strengths = zip(*self._cases, strict=True)
        every = [self.transformations.get(name) for name in names]
        return {
            "transformation": ("case", list(names), {"long_name": "transformation"}),
            "strength": ("case", np.array(strengths, float), {"long_name": "strength"}),
            "unit": ("case", [t.unit if t else "" for t in every], {"long_name": "its unit"}),
            "caveat": ("case", [t.caveat if t else "" for t in every], {"long_name": "its caveat"}),
        }


def built_in_for(colours: NDArray[np.integer[Any]], color: bool) -> dict[str, Transformation]:
    """The built-in transformations that suit maps with these numbers of colours."""
    suitable = dict(FOR_ANY_MAP)
    if colours.all():
        suitable |= FOR_IMAGES
    if color and (colours == 3).any():
        suitable |= FOR_COLOUR
    return suitable


def as_transformation(
    given: Any, color: bool = False, files: Mapping[str, Path] | None = None
) -> Transformation:
    """A built-in name, FILE.py:NAME, a function or a `Transformation`.

    With `color`, a user's gets colour. `files` is that of `usercode.load`.
    """
    if isinstance(given, str) and not is_built_in(given):
        given = load(given, files)
    if isinstance(given, str):
        if given not in TRANSFORMATIONS:
            choice = ", ".join(TRANSFORMATIONS)
            raise UserError(f"no transformation is called {given!r}; choose from {choice}")
        return TRANSFORMATIONS[given]
    transformation = given if isinstance(given, Transformation) else Transformation(given)
    if color and not _is_ours(transformation):
        return replace(transformation, color=True)
    return transformation


def differs(G: Floats, F: Floats, magnitude: float) -> bool:
    """By more than the rounding of a transformation that has nothing to do, as gamma on a mask."""
    if G.shape != F.shape:
        return True
    with np.errstate(over="ignore"):
        # A few rows nearly always settle it.
        return any(abs(G[::n] - F[::n]).max() > 4 * EPS64 * magnitude for n in (16, 1))


def with_ties(F: Floats) -> Floats:
    """The map, with values that differ only in their last bits made equal.

    A picture that was turned to grey in floats has such pairs. A gain would merge some of them, and
    an entropy or a rank would seem to see it.

    >>> len(np.unique(with_ties(np.array([0.1 + 0.2, 0.3, 1]))))
    2
    """
    levels = np.unique(F)
    with np.errstate(all="ignore"):
        rounding = np.minimum(8 * EPS64 * abs(levels[1:]), 1e-12 * (levels[-1] - levels[0]))
        apart = ~(np.diff(levels) <= rounding)
    if apart.all():
        return F
    lowest = levels[np.concatenate([[True], apart])]
    return lowest[np.searchsorted(lowest, F, side="right") - 1]


def _is_ours(transformation: Transformation) -> bool:
    return any(transformation.function is own.function for own in TRANSFORMATIONS.values())


def _apply(transformation: Transformation, F: Floats, strength: float, seed: int) -> Changed:
    rng = np.random.default_rng(seed)
    if _is_ours(transformation):
        with np.errstate(all="ignore"):
            return Changed(transformation.function(F, strength, rng))
    try:
        with silenced():
            G = as_array(transformation.function(F.copy(), strength, rng))
    except (Exception, SystemExit) as error:
        return Changed(None, f"the transformation raised {describe_error(error)}")
    if not (is_real(G.dtype) and G.size and G.ndim >= 2 and G.shape[2:] in ((), (3,))):
        return Changed(None, f"the transformation returned {G.dtype} of shape {G.shape}, not a map")
    return Changed(G.astype(np.float64))
