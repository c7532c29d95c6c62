"""The paper's three tables, and its findings in words."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import xarray as xr

from specgate.report.families import LABELS
from specgate.report.summaries import by_amplitude, by_family, largest
from specgate.report.table import Column, Table
from specgate.store import open_dataset


def write_tables(
    files: Mapping[str, Path],
    spectrum: Path,
    affine: Path,
    noise: Path,
    permutation: Path,
    table1: list[Path],
    table2: list[Path],
    table3: list[Path],
    findings: Path,
) -> None:
    quoted_table(files["table1.csv"]).write(table1)
    families = families_table(open_dataset(spectrum))
    labelled = replace(families, rows=[(LABELS.get(name, name), *r) for name, *r in families.rows])
    for path in table2:
        (families if path.suffix == ".csv" else labelled).write([path])
    noise_table(open_dataset(noise)).write(table3)
    found = _findings(*map(open_dataset, (affine, noise, permutation)))
    findings.write_text("".join(f"- {finding}\n" for finding in found), encoding="utf-8")


def quoted_table(source: Path) -> Table:
    _, *rows = csv.reader(source.read_text(encoding="utf-8").splitlines())
    return Table(
        "Table 1. Retained length and image-translation scores (quoted)",
        "The paper quotes these from its reference 21, on the task Cezanne2photo. "
        "They are not computed here, and do not count as reproduced.",
        [
            Column("retained_length", "Retained length N", "d"),
            Column("fid", "FID", ".2f"),
            Column("energy_of_gradient", "Energy of gradient", ".2f"),
        ],
        rows,
    )


def families_table(spectrum: xr.Dataset) -> Table:
    return Table(
        "Table 2. The gate by family",
        f"Concentration q, gate g and participation 1/q of {spectrum.sizes['map']:,} generated "
        "maps. SD is the sample standard deviation.",
        [
            Column("family", "Family"),
            Column("mean_q", "Mean q", ".6f"),
            Column("mean_gate", "Mean g", ".6f"),
            Column("sd_gate", "SD of g", ".6f"),
            Column("mean_participation", "Mean participation", ".6f"),
        ],
        [(name, *row.values()) for name, row in by_family(spectrum).items()],
    )


def noise_table(noise: xr.Dataset) -> Table:
    return Table(
        "Table 3. The gate under additive noise",
        f"Changes of the gate over {noise.sizes['map']:,} maps and {noise.sizes['repetition']:,} "
        "directions each, at noise of relative norm ρ, beside the paper's bound.",
        [
            Column("amplitude", "ρ", "g"),
            Column("mean_signed_change", "Mean signed change", "z.6f"),
            Column("mean_abs_change", "Mean absolute change", ".6f"),
            Column("max_abs_change", "Maximum", ".6f"),
            Column("mean_bound", "Mean bound", ".6f"),
        ],
        [(amplitude, *row.values()) for amplitude, row in by_amplitude(noise).items()],
    )


def _findings(affine: xr.Dataset, noise: xr.Dataset, permutation: xr.Dataset) -> Iterator[str]:
    yield (
        f"**Gain and offset.** Over {affine['gate_change'].size:,} cases the gate moved by at most "
        f"{largest(affine['gate_change']):.2g}. Without centering it moved by up to "
        f"{largest(affine['uncentered_gate_change']):.2g}."
    )
    before, after = (permutation[f"energy_{when}"].values.mean() for when in ("before", "after"))
    yield (
        f"**Arrangement.** Over {permutation['gate_change'].size:,} permutations of rows and "
        f"columns the gate moved by at most {largest(permutation['gate_change']):.2g}, while the "
        f"mean difference energy between neighbouring pixels went from {before:.2f} to {after:.2f}."
    )
    amplitude, row = min(by_amplitude(noise).items(), key=lambda item: abs(item[0] - 0.1))
    yield (
        f"**Noise.** At {amplitude:g} times a map's norm, noise moved the gate by "
        f"{row['mean_abs_change']:.2g} on average, where the paper's bound allows "
        f"{row['mean_bound']:.3g}. The bound failed in {noise['violation'].values.sum():,} of "
        f"{noise['violation'].size:,} cases."
    )
