"""Permuted rows and columns, which keep the gate and destroy the picture."""

import numpy as np
import xarray as xr

from specgate.experiments.observations import observations, repetition_seeds
from specgate.spectral import Centering, difference_energy, gate
from specgate.transforms.arrangement import draw_permutations, permute
from specgate.transforms.intensity import norms


def run(
    maps: xr.DataArray, *, repetitions: int, seed: int, seed_stride: int, centering: Centering
) -> xr.Dataset:
    F, seeds = maps.values, repetition_seeds(maps, seed, seed_stride, repetitions)
    rows, columns = (np.empty((*seeds.shape, side), np.int16) for side in F.shape[1:])
    gates, energy, input_distance, output_distance = np.empty((4, *seeds.shape))
    before = gate(F, centering=centering)
    weighted = before[:, None, None] * F
    for r in range(repetitions):
        rows[:, r], columns[:, r] = draw_permutations(seeds[:, r], F.shape[1:])
        permuted = permute(F, rows[:, r], columns[:, r])
        gates[:, r] = gate(permuted, centering=centering)
        energy[:, r] = difference_energy(permuted)
        input_distance[:, r] = norms(permuted - F) / norms(F)
        moved = gates[:, r, None, None] * permuted - weighted
        output_distance[:, r] = norms(moved) / norms(weighted)
    return observations(
        "Response to permuted rows and columns",
        maps,
        {
            "repetition": (np.arange(repetitions), "repetition r"),
            "y": (np.arange(F.shape[1]), "row of the permuted map"),
            "x": (np.arange(F.shape[2]), "column of the permuted map"),
        },
        seed=(seeds, "seed of the permutations"),
        rows=(rows, "the original row that stands here", ("repetition", "y")),
        columns=(columns, "the original column that stands here", ("repetition", "x")),
        gate_before=(before, "gate of the map"),
        gate_after=(gates, "gate of the permuted map"),
        gate_change=(gates - before[:, None], "gate after less gate before"),
        energy_before=(difference_energy(F), "difference energy of the map"),
        energy_after=(energy, "difference energy of the permuted map"),
        input_distance=(input_distance, "relative distance between the two maps"),
        output_distance=(output_distance, "relative distance between the two weighted maps"),
    )
