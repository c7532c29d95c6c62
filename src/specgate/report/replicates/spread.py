"""How far each published number varies from one replicate to the next."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import xarray as xr


class Spread(NamedTuple):
    id: str
    paper: str  # as printed
    mean: float
    sd: float
    low: float  # the 2.5th percentile
    high: float  # the 97.5th
    kind: str
    comparable: bool

    @property
    def printed_digits(self) -> int:
        return len(Decimal(self.paper).as_tuple().digits)

    @property
    def rounding(self) -> float:
        """Half a unit of the paper's last place."""
        return 10.0 ** (Decimal(self.paper).adjusted() - self.printed_digits + 1) / 2

    @property
    def stable_digits(self) -> int:
        """How many of the paper's significant digits the whole interval shares.

        A digit counts if both ends lie within half a unit of its place. Comparing the rounded ends
        would leave 0.749 to 0.751 without a single digit.

        >>> Spread("", "0.771672", 0.77, 0.002, 0.7671, 0.7761, "digits", True).stable_digits
        2
        """
        distance = max(abs(end - float(self.paper)) for end in (self.low, self.high))
        return sum(distance <= self.rounding * 10**k for k in range(self.printed_digits))

    @property
    def holds_the_papers(self) -> bool:
        """Whether the interval holds some number that prints as the paper's."""
        return self.low - self.rounding <= float(self.paper) <= self.high + self.rounding

    @property
    def varies(self) -> bool:
        """Whether it is a quantity that varies, and no constant with rounding noise on it."""
        return self.kind != "roundoff" and self.sd > 1e-12


def spreads(replicates: xr.Dataset) -> list[Spread]:
    """Of each number that depends on a seed. `replicates` is what `gather` returns."""
    seeded = replicates.isel(claim=replicates["seeded"].values)
    values = seeded["value"].values
    columns = [
        seeded["claim"].values,
        seeded["paper"].values,
        values.mean(axis=0),
        values.std(axis=0, ddof=1),
        *np.percentile(values, [2.5, 97.5], axis=0),
        seeded["kind"].values,
        seeded["comparable"].values,
    ]
    return [Spread(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
