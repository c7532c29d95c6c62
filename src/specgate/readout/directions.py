"""A thin SVD that does not hold a second copy of a very wide matrix."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from specgate.aliases import Floats
from specgate.readout.linalg import compact_rows, orthonormalize, row_blocks


@dataclass(frozen=True, eq=False)
class Directions:
    """`matrix / units` is `left * sizes @ right().T`."""

    matrix: Floats
    units: Floats
    left: Floats
    sizes: Floats
    _right: Floats | None  # None if it is found anew for each use

    @classmethod
    def of(cls, matrix: Floats, units: Floats) -> Self:
        if len(row_blocks(*matrix.T.shape)) > 1:
            left, sizes, _ = np.linalg.svd(compact_rows(matrix, units))
            return cls(matrix, units, left, sizes, None)
        # LAPACK is faster on the transpose of a wide matrix.
        right, sizes, left = np.linalg.svd((matrix / units).T, full_matrices=False)
        return cls(matrix, units, left.T, sizes, right)

    def first(self, count: int) -> Self:
        right = None if self._right is None else self._right[:, :count]
        return replace(self, left=self.left[:, :count], sizes=self.sizes[:count], _right=right)

    def right(self) -> Floats:
        """Orthonormal columns, in a new array that the caller may overwrite."""
        if self._right is not None:
            return self._right.copy()
        right = np.empty((len(self.units), len(self.sizes)))
        for block in row_blocks(*right.shape):
            right[block] = (self.matrix[:, block] / self.units[block]).T @ self.left
        # Dividing by `sizes` would leave the faint columns far from orthogonal.
        right *= np.copysign(1, orthonormalize(right).diagonal())
        return right
