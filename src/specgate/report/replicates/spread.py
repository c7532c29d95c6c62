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
    def stable_digits(self) -> int:
        """How many of the paper's significant digits both ends of the interval round to.

        >>> Spread("", "0.771672", 0.77, 0.002, 0.7661, 0.7749, "digits", True).stable_digits
        2
        """
        paper = Decimal(self.paper)
        for digits in range(self.printed_digits, 0, -1):
            unit = Decimal(10) ** (paper.adjusted() - digits + 1)
            ends = (paper, Decimal(self.low), Decimal(self.high))
            if len({(value / unit).to_integral_value() for value in ends}) == 1:
                return digits
        return 0

    @property
    def holds_the_papers(self) -> bool:
        """Whether the interval holds some number that prints as the paper's."""
        paper = Decimal(self.paper)
        half_unit = Decimal(10) ** (paper.adjusted() - self.printed_digits + 1) / 2
        return self.low <= float(paper + half_unit) and float(paper - half_unit) <= self.high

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
