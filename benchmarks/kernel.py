"""The gate on large batches, against the unguarded expressions and the Gram product alone."""

import importlib.util
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_seconds, print_table

import specgate

BATCHES = [
    ((20_000, 32, 32), "float64"),
    ((8_192, 56, 56), "float32"),
    ((65_536, 14, 14), "float32"),
]


def expression(F):
    """Works on NumPy arrays and on PyTorch tensors."""
    z = F - F.mean(axis=(-2, -1), keepdims=True)
    gram = z @ z.swapaxes(-1, -2)
    return (gram * gram).sum(axis=(-2, -1)) / (z * z).sum(axis=(-2, -1)) ** 2


def by_svd(F: np.ndarray) -> np.ndarray:
    energies = np.linalg.svdvals(F - F.mean(axis=(-2, -1), keepdims=True)) ** 2
    return (energies**2).sum(-1) / energies.sum(-1) ** 2


def gram_alone(block: np.ndarray, count: int) -> None:
    """The float64 product on one thread, with its block already in cache."""
    out = np.empty_like(block)
    for _ in range(count // len(block)):
        np.matmul(block, block.mT, out=out)


def rivals(F: np.ndarray) -> dict[str, Callable[[], object]]:
    found = {
        "gate": partial(specgate.gate, F),
        "gate, 1 thread": partial(specgate.gate, F, threads=1),
        "expression": partial(expression, F),
        "Gram alone": partial(gram_alone, F[:32].astype(float), len(F)),
    }
    if importlib.util.find_spec("torch"):
        import torch

        found["PyTorch"] = partial(expression, torch.from_numpy(F))
    return found


def working_megabytes(F: np.ndarray) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "maps.npy"), F)
        mapped = np.load(Path(folder, "maps.npy"), mmap_mode="r")
        tracemalloc.start()
        gates = specgate.gate(mapped)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return (peak - gates.nbytes) / 1e6


def main() -> None:
    rng, rows = np.random.default_rng(0), []
    for shape, dtype in BATCHES:
        F = rng.standard_normal(shape).astype(dtype)
        seconds = best_seconds(rivals(F), 9) | best_seconds({"SVD": partial(by_svd, F)}, 1)
        rows.append(
            {"batch": f"{'×'.join(map(str, shape))} {dtype}"}
            | {name: f"{1e6 * taken / len(F):.2f}" for name, taken in seconds.items()}
            | {
                "expression / gate": f"{seconds['expression'] / seconds['gate']:.2f}",
                "1 thread / Gram": f"{seconds['gate, 1 thread'] / seconds['Gram alone']:.2f}",
                "working MB": f"{working_megabytes(F):.0f}",
            }
        )
    print_table("The gate, in µs a map", list(rows[0]), [list(row.values()) for row in rows])

    single = rng.standard_normal((32, 32))
    calls = {f"threads={n}": partial(specgate.gate, single, threads=n) for n in (None, 1)}
    seconds = best_seconds(calls, 2000)
    print_table(
        "One 32×32 map, in µs", list(seconds), [[f"{1e6 * s:.1f}" for s in seconds.values()]]
    )


if __name__ == "__main__":
    main()
