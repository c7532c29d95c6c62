"""CKA, the verdict and Procrustes on large representations, against the obvious routes."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.linalg import norm
from timing import best_seconds, print_table

from specgate import readout

Row = tuple[str, str, str]


def related_pair(stimuli: int, features: int, dtype: str = "float64") -> tuple[np.ndarray, ...]:
    X, noise = np.random.default_rng(0).standard_normal((2, stimuli, features), dtype)
    return X, X[:, ::-1] + noise / 2


def bare_cka(X: np.ndarray, Y: np.ndarray) -> float:
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    return norm(X.T @ Y) ** 2 / (norm(X.T @ X) * norm(Y.T @ Y))


def procrustes_by_feature_svd(X: np.ndarray, Y: np.ndarray) -> float:
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    left, _, right = np.linalg.svd(X.T @ Y)
    return norm(X @ left @ right - Y)


def timed_once(ours: float, rival: Callable[[], float]) -> float:
    """The seconds that a slow rival takes. It must give our answer."""
    answers = []
    seconds = best_seconds({"rival": lambda: answers.append(float(rival()))}, 1)["rival"]
    np.testing.assert_allclose(ours, answers[0], rtol=1e-9)
    return seconds


def ratio(what: str, first: float, second: float, unit: str) -> Row:
    return what, f"{first:.3g} / {second:.3g} {unit}", f"{first / second:.3g}"


def cka_rows() -> list[Row]:
    X, Y = related_pair(10_000, 512)
    np.testing.assert_allclose(readout.cka(X, Y), bare_cka(X, Y), rtol=1e-9)
    rivals = {"ours": partial(readout.cka, X, Y), "bare": partial(bare_cka, X, Y)}
    ours, bare = best_seconds(rivals, 9).values()
    rows = [ratio("`cka` at 10,000×512 / the bare formula", ours, bare, "s")]
    what = "`cka` at 10,000×512 / ckatorch"
    try:
        import torch
        from ckatorch import cka_base
    except ImportError as error:
        return [*rows, (what, f"not run: {error.name} is missing (`pip install ckatorch`)", "")]
    theirs = timed_once(readout.cka(X, Y), partial(cka_base, torch.tensor(X), torch.tensor(Y)))
    return [*rows, ratio(what, ours, theirs, "s")]


def compare_rows() -> list[Row]:
    rows = []
    for dtype in ("float32", "float64"):
        X, Y = related_pair(100_000, 256, dtype)
        inputs = X.nbytes + Y.nbytes
        tracemalloc.start()
        readout.compare(X, Y)
        peak = inputs + tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        what = f"`compare` at 100,000×256 {dtype}: peak, inputs included / inputs"
        rows.append(ratio(what, peak / 1e6, inputs / 1e6, "MB"))
    sizes = {str(M): partial(readout.compare, X[:M], Y[:M]) for M in (100_000, 10_000)}
    large, small = best_seconds(sizes, 2).values()
    return [*rows, ratio("`compare` at 100,000×256 / at 10,000×256", large, small, "s")]


def procrustes_rows() -> list[Row]:
    X, Y = related_pair(1_000, 4_096)
    # A close pair takes the longer way, through the residual.
    pairs = {"a distant pair": Y, "a close pair": X[:, ::-1] + 1e-6 * Y}
    seconds = best_seconds({k: partial(readout.procrustes, X, v) for k, v in pairs.items()}, 3)
    theirs = timed_once(readout.procrustes(X, Y), partial(procrustes_by_feature_svd, X, Y))
    return [
        ratio(f"`procrustes` at 1,000×4,096, {name} / a d×d SVD", ours, theirs, "s")
        for name, ours in seconds.items()
    ]


def main() -> None:
    rows = (row for measure in (cka_rows, compare_rows, procrustes_rows) for row in measure())
    print_table("Linear readouts", ["what", "measured", "ratio"], rows)


if __name__ == "__main__":
    main()
