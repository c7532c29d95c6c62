"""Comparing layers: the whole command, the interval of CKA, growth with the stimuli, and memory.

Name parts to run only those: memory, layers, wide, interval, growth, pair, large.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist
from timing import best_seconds, print_table

from specgate import compare_layers, readout

Row = tuple[str, str]


def layers(stimuli: int, widths: Sequence[int], seed: int) -> dict[str, np.ndarray]:
    """Rectified features of shared causes, with the falling spectrum that networks' have."""
    causes = np.random.default_rng(0).standard_normal((stimuli, 100)) / np.arange(1, 101) ** 0.5
    rng = np.random.default_rng(seed)
    mixtures = (causes @ rng.standard_normal((100, width)) for width in widths)
    return {f"layer{i}": np.maximum(each, 0).astype(np.float32) for i, each in enumerate(mixtures)}


def command(x: dict[str, np.ndarray], y: dict[str, np.ndarray], *more: str) -> tuple[float, int]:
    """The seconds that `specgate compare` takes, and the most bytes that its process holds."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "x.npz"), **x)
        np.savez(Path(folder, "y.npz"), **y)
        arguments = [sys.executable, "-m", "specgate", "compare", "x.npz", "y.npz", *more]
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _, status, usage = os.wait4(subprocess.Popen(arguments, cwd=folder, **quiet).pid, 0)
        assert status == 0
        return time.perf_counter() - start, usage.ru_maxrss * 1024


def layer_rows(networks: str, x_widths: list[int], y_widths: list[int]) -> Iterator[Row]:
    seconds, _ = command(layers(500, x_widths, 1), layers(500, y_widths, 2), "--out", "out")
    what = f"8×8 layers as wide as those of {networks}, 500 stimuli, with the page"
    yield what, f"{seconds:.1f} s"


def interval_rows() -> Iterator[Row]:
    X, Y = layers(100, [512, 384], 1).values()
    what = "the interval of CKA at 100×512 / rsatoolbox's bootstrap of stimuli, 1,000 times"
    try:
        import rsatoolbox
    except ImportError:
        yield what, "not run: `pip install rsatoolbox`"
        return

    def bootstrap() -> None:
        # The plain cosine is its cheapest score. The whitened one, which is CKA, costs more.
        x, y = (rsatoolbox.rdm.RDMs(pdist(each, "sqeuclidean")[None]) for each in (X, Y))
        model = rsatoolbox.model.ModelFixed("x", x)
        rsatoolbox.inference.eval_bootstrap_pattern(
            model, y, method="cosine", N=1000, boot_noise_ceil=False
        )

    ours = best_seconds(
        {str(n): partial(readout.cka_test, X, Y, permutations=n) for n in (0, 1000)}, 3
    )
    theirs = best_seconds({"bootstrap": bootstrap}, 1)["bootstrap"]
    yield what, f"{ours['0']:.3g} / {theirs:.3g} s"
    yield "the same interval, with 1,000 shuffles", f"{ours['1000']:.3g} s"


def growth_rows() -> Iterator[Row]:
    X, Y = layers(30_000, [32, 32], 1).values()
    for function in (readout.cka_test, readout.predictivity, readout.rsa):
        sizes = {str(M): partial(function, X[:M], Y[:M]) for M in (30_000, 3_000)}
        large, small = best_seconds(sizes, 2).values()
        measured = f"{large:.3g} / {small:.3g} s = {large / small:.1f}"
        yield (f"`{function.__name__}` at 30,000×32 / at 3,000×32", measured)


def memory_rows() -> Iterator[Row]:
    x, y = layers(200, [100_000], 1), layers(200, [100_000], 2)
    seconds, peak = command(x, y)
    per_value = peak / (2 * 200 * 100_000)
    measured = f"{peak / 1e6:.0f} MB = {per_value:.1f} bytes a value, in {seconds:.0f} s"
    yield "two arrays of 200×100,000: the command's peak memory", measured


def pair_rows(stimuli: int, features: int) -> Iterator[Row]:
    """In CPU time. Run it with one thread, as idle ones spin and would count."""
    X, Y = layers(stimuli, [features] * 2, 1).values()

    def cpu_seconds(run: Callable[[], object]) -> float:
        start = time.process_time()
        with redirect_stdout(sys.stderr):  # the progress bar
            run()
        return time.process_time() - start

    def svd() -> None:
        np.linalg.svd(X.astype(np.float64), full_matrices=False)

    before, ours, after = map(cpu_seconds, (svd, partial(compare_layers, X, Y), svd))
    rival, peak = (before + after) / 2, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    what = f"every statistic of a pair of {stimuli:,}×{features:,} / one thin SVD of a side"
    yield what, f"{ours:.3g} / {rival:.3g} s = {ours / rival:.1f}, in at most {peak:.0f} MB"


PARTS = {
    "memory": memory_rows,
    "layers": partial(layer_rows, "ResNet-18 and DINOv2-small", [64, 128, 256, 512] * 2, [384] * 8),
    "wide": partial(layer_rows, "ResNet-50 and ViT-B", [256, 512, 1024, 2048] * 2, [768] * 8),
    "interval": interval_rows,
    "growth": growth_rows,
    "pair": partial(pair_rows, 2_500, 1_024),
    "large": partial(pair_rows, 5_000, 2_048),
}

if __name__ == "__main__":
    rows = (row for name in sys.argv[1:] or PARTS for row in PARTS[name]())
    print_table("Comparing layers", ["what", "measured"], rows)
