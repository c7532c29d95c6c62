"""The best map from one representation to the other, and whether rounding explains its misfit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.linalg import norm

from specgate.aliases import Floats
from specgate.readout.linalg import best_rotation, complement, padded, triangle
from specgate.readout.precision import noise_edge, working_error
from specgate.readout.representation import Pair, Representation


@dataclass(frozen=True)
class FactoredMap:
    """The map `source @ core @ target.T`, between columns in the given units.

    `source` and `target` have orthonormal columns. The dx×dy matrix can be far larger than the
    representations, and is formed only on request.
    """

    source: Floats
    core: Floats
    target: Floats
    source_units: Floats
    target_units: Floats
    exponent: int = 0

    def dense(self) -> Floats:
        """The matrix, extended to full rank over the directions that no stimulus uses."""
        matrix = self.source @ self.core @ self.target.T
        spare = min(len(side) - side.shape[1] for side in (self.source, self.target))
        if spare:
            # The smallest gain amplifies no rounding, and leaves an orthogonal map orthogonal.
            gain = np.linalg.svdvals(self.core)[-1]
            matrix += gain * complement(self.source)[:, :spare] @ complement(self.target).T[:spare]
        matrix /= self.source_units[:, None]
        matrix *= self.target_units
        return np.ldexp(matrix, self.exponent, out=matrix)


class Misfit(NamedTuple):
    """How far a map is from taking its source to its target."""

    residual: float  # relative, in the Frobenius norm
    allowance: float  # the residual that rounding explains, if it is spread as rounding is
    excess: float  # the largest ratio of misfit to rounding along any one direction
    certain_excess: float  # the same, against all the rounding that cannot be ruled out
    source_weights: Floats  # the worst direction, as a combination of the source's columns
    target_weights: Floats  # and of the target's, each in the units of its own `coordinates`


class Witness(NamedTuple):
    """The map from X to Y, its misfit, and that of the way back: Y may lack what X has."""

    map: FactoredMap
    forward: Misfit
    backward: Misfit


class _Side(NamedTuple):
    """A representation in the pair's frame, with each column in units of its noise."""

    values: Floats
    units: Floats
    doubt: Floats
    exponent: int  # from the representation's own coordinates to the scale of `units`


def orthogonal_witness(pair: Pair) -> Witness:
    """The best orthogonal map; semi-orthogonal if the widths differ."""
    X, Y = pair.X, pair.Y
    shifts = [each.exponent - max(X.exponent, Y.exponent) for each in (X, Y)]
    x_scores, y_scores = pair.in_frame(
        np.ldexp(X.spectrum.left * X.spectrum.sizes, shifts[0]),
        np.ldexp(Y.spectrum.left * Y.spectrum.sizes, shifts[1]),
    )
    x_width, y_width = x_scores.shape[1], y_scores.shape[1]
    width = max(x_width, y_width)
    core = best_rotation(padded(x_scores, width), padded(y_scores, width))[:x_width, :y_width]

    # A rotation mixes the columns, so each gets the working error of the strongest direction.
    strongest = max(norm(x_scores[:, 0]), norm(y_scores[:, 0]))
    floor = working_error(max(X.shape[1], Y.shape[1])) * strongest
    x_units, y_units = np.ldexp(X.noise, shifts[0]) + floor, np.ldexp(Y.noise, shifts[1]) + floor
    x, y = _sides(pair, x_units, y_units, *shifts)
    x_axes, y_axes = X.spectrum.right @ core, Y.spectrum.right
    edge = _edge(pair)
    return Witness(
        FactoredMap(X.spectrum.right, core, y_axes, np.ones(X.shape[1]), np.ones(Y.shape[1])),
        _misfit(x, y, x_axes * x.units[:, None], y_axes / y.units[:, None], edge),
        _misfit(y, x, y_axes * y.units[:, None], x_axes / x.units[:, None], edge),
    )


def linear_witness(pair: Pair) -> Witness:
    """The least-squares map between the directions that stand above rounding."""
    X, Y = pair.X, pair.Y
    x_space, y_space = X.column_space, Y.column_space
    cosines = x_space.left.T @ pair.overlap @ y_space.left
    there = cosines * y_space.sizes / x_space.sizes[:, None]
    back = cosines.T * x_space.sizes / y_space.sizes[:, None]
    x, y = _sides(pair, X.units, Y.units)
    edge = _edge(pair)
    return Witness(
        FactoredMap(x_space.right, there, y_space.right, X.units, Y.units, Y.exponent - X.exponent),
        _misfit(x, y, x_space.right @ there, y_space.right, edge),
        _misfit(y, x, y_space.right @ back, x_space.right, edge),
    )


def joint_rank(pair: Pair) -> int:
    """The number of directions that X and Y span together, beyond doubt."""
    both = np.hstack(
        [side.values / side.doubt for side in _sides(pair, pair.X.units, pair.Y.units)]
    )
    return int((np.linalg.svdvals(both) > noise_edge(pair.X.shape[0], both.shape[1])).sum())


def _edge(pair: Pair) -> float:
    return noise_edge(pair.X.shape[0], max(pair.X.shape[1], pair.Y.shape[1]))


def _sides(
    pair: Pair, x_units: Floats, y_units: Floats, x_shift: int = 0, y_shift: int = 0
) -> tuple[_Side, _Side]:
    def side(of: Representation, values: Floats, units: Floats, shift: int) -> _Side:
        # The upper limit keeps the square finite.
        doubt = np.clip(np.ldexp(of.doubt, shift), units, 1e100 * units) / units
        return _Side(np.ldexp(values, shift) / units, units, doubt, shift)

    x_values, y_values = pair.in_frame(pair.X.coordinates, pair.Y.coordinates)
    return side(pair.X, x_values, x_units, x_shift), side(pair.Y, y_values, y_units, y_shift)


def _misfit(source: _Side, target: _Side, left: Floats, right: Floats, edge: float) -> Misfit:
    """The misfit of the map `left @ right.T`, which is given between units of noise.

    One norm over the whole residual would hide a real difference in a faint column, or in one
    direction of many. So each singular direction of the residual is held against the rounding that
    reaches it: the target's own, and the source's through the map.
    """
    image = source.values @ left @ right.T
    residual = image - target.values
    directions, sizes, _ = np.linalg.svd(residual.T, full_matrices=False)
    origins = left @ (right.T @ directions)
    expected = np.sqrt(1 + (origins**2).sum(axis=0))
    possible = np.sqrt(target.doubt**2 @ directions**2 + source.doubt**2 @ origins**2)
    worst = np.argmax(sizes / expected)

    weights = target.units / target.units.max()
    size = max(norm(image * weights), norm(target.values * weights))
    carried = norm(triangle(left) @ right.T * weights)
    return Misfit(
        residual=float(norm(residual * weights) / size),
        allowance=float(edge * np.hypot(norm(weights), carried) / size),
        excess=float(sizes[worst] / expected[worst] / edge),
        certain_excess=float((sizes / possible).max() / edge),
        source_weights=np.ldexp(origins[:, worst] / source.units, source.exponent),
        target_weights=np.ldexp(directions[:, worst] / target.units, target.exponent),
    )
