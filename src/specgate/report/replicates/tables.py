"""The tables of the replicates, and what they come to in words."""

import math
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from specgate.report.claim_words import describe
from specgate.report.replicates.findings import findings_that_hold
from specgate.report.replicates.spread import Spread, spreads
from specgate.report.table import Column, Table, write_csv
from specgate.report.wording import counted
from specgate.store import open_dataset


def write_tables(
    replicates: Path, numbers: Path, readable: Path, findings: list[Path], summary: Path
) -> None:
    data = open_dataset(replicates).load()
    count, rows, tested = data.sizes["replicate"], spreads(data), list(findings_that_hold(data))
    write_csv(
        numbers,
        ["id", "paper", "mean", "sd", "low", "high", "stable_digits"],
        [(*row[:6], row.stable_digits if row.comparable else math.nan) for row in rows],
    )
    Table(
        "Each number that depends on a seed",
        "The mean, the standard deviation and the central 95% (from the 2.5th percentile to the "
        f"97.5th) over {count:,} replicates. A significant digit of the paper's is stable if both "
        "ends of that interval lie within half a unit of its place.",
        [
            Column("meaning", "Number"),
            *(Column(name, name, "g") for name in ("Paper", "Mean", "SD", "Low", "High")),
            Column("stable", "Stable digits"),
        ],
        [(describe(row.id)[0], row.paper, *_rounded(row), _stable(row)) for row in rows],
    ).write([readable])
    Table(
        "The paper's findings",
        "In how many replicates each holds. Where the paper says only “little” or “much”, the "
        "limit is ours. A dash marks one whose cases this config leaves out.",
        [Column("finding", "Finding"), Column("holds", "Holds in", "d"), Column("of", "Of", "d")],
        [(finding, math.nan if holds is None else holds, count) for finding, holds in tested],
    ).write(findings)
    lines = [*_on_findings(tested, count), *_on_numbers(rows, count)]
    summary.write_text("".join(f"- {line}\n" for line in lines), encoding="utf-8")


def _rounded(row: Spread) -> list[str]:
    """To the paper's last place, or on to the second digit of the standard deviation."""
    values = row.mean, row.sd, row.low, row.high
    if row.kind == "roundoff":
        return [f"{value:.2e}" for value in values]
    places = -int(Decimal(row.paper).as_tuple().exponent)
    if row.varies:
        places = max(places, 1 - math.floor(math.log10(row.sd)))
    return ["–" if math.isnan(value) else f"{value:z.{places}f}" for value in values]


def _stable(row: Spread) -> str:
    if not row.comparable:
        return "not comparable"
    if row.stable_digits == row.printed_digits:
        return "all"
    return f"{row.stable_digits} of {row.printed_digits}"


def _on_findings(tested: list[tuple[str, int | None]], count: int) -> Iterator[str]:
    known = [(finding, holds) for finding, holds in tested if holds is not None]
    yield (
        f"Findings that hold in all {count:,} replicates: "
        f"{sum(holds == count for _, holds in known)} of {len(known)}."
    )
    for finding, holds in known:
        if holds < count:
            yield f"“{finding}” holds in {holds:,} of {count:,}."


def _on_numbers(rows: list[Spread], count: int) -> Iterator[str]:
    comparable = [row for row in rows if row.comparable]
    if other := len(rows) - len(comparable):
        yield (
            f"The settings are not the paper's, which leaves {other} of "
            f"{counted(len(rows), 'seeded number')} not comparable with it."
        )
    if varying := [row for row in comparable if row.varies]:
        digits = sorted(row.stable_digits for row in varying)
        whole = sum(row.stable_digits == row.printed_digits for row in varying)
        yield (
            f"Numbers that vary with the seeds by more than rounding: {len(varying)}. Stable in "
            f"every printed digit: {whole}. The median number has "
            f"{counted(digits[len(digits) // 2], 'stable digit')}."
        )
        # The k-th of n ordered draws lies above one more draw with probability k / (n + 1).
        expected = 0.95 * (count - 1) / (count + 1) * len(varying)
        yield (
            f"The central 95% holds the paper's value for "
            f"{sum(row.holds_the_papers for row in varying)} of them. With {count:,} replicates, "
            f"one more run would fall inside for about {expected:.0f} on average; many of the "
            "numbers move together, so a single run may be far from that."
        )
