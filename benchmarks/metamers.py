"""Metamers of photographs: errors, calls and likeness, and times against plenoptic's.

python benchmarks/metamers.py [differences] [gradients] [resnet] [--sizes 128 512] [--pairs 20]
"""

import argparse
from collections.abc import Callable
from importlib import import_module

import numpy as np
import skimage
from metamer_photographs import pairs_of
from scipy import ndimage
from timing import print_table

import specgate


def eight_bit(image: np.ndarray) -> np.ndarray:
    return np.round(255 * image).astype(np.uint8)


def laplacian_variance(image: np.ndarray) -> float:
    return ndimage.laplace(image).var()


def sobel_energy(image: np.ndarray) -> float:
    return np.mean(skimage.filters.sobel(image) ** 2)


def moments(image: np.ndarray) -> list[float]:
    mean, deviation = image.mean(), image.std()
    standard = (image - mean) / deviation
    squares = standard**2
    return [mean, deviation**2, np.mean(squares * standard), np.mean(squares**2)]


def eight_numbers(image: np.ndarray) -> list[float]:
    blur, edges = skimage.measure.blur_effect(image), sobel_energy(image)
    return [*moments(image), specgate.gate(image), laplacian_variance(image), blur, edges]


def entropy(image: np.ndarray) -> float:
    shares = np.bincount(eight_bit(image).ravel()) / image.size
    return -np.sum(shares * np.log2(shares, where=shares > 0, out=np.zeros_like(shares)))


def co_occurrence_contrast(image: np.ndarray) -> float:
    matrix = skimage.feature.graycomatrix(eight_bit(image), [1], [0], normed=True)
    return skimage.feature.graycoprops(matrix, "contrast")[0, 0]


# Each with the error that it should reach. The lambda hides the gate's gradient.
WITHOUT_GRADIENTS: dict[str, tuple[Callable[..., object] | str, float]] = {
    "gate": (lambda image: specgate.gate(image), 1e-9),
    "Laplacian variance": (laplacian_variance, 1e-9),
    "Sobel energy": (sobel_energy, 1e-9),
    "blur effect": (skimage.measure.blur_effect, 1e-9),
    "kurtosis": ("kurtosis", 1e-9),
    "effective rank": ("effective_rank", 1e-9),
    "histogram entropy": (entropy, 1e-2),
    "co-occurrence contrast": (co_occurrence_contrast, 1e-2),
    "four moments": (moments, 1e-9),
    "eight numbers": (eight_numbers, 1e-9),
}


def differences(size: int, count: int, only: list[str]) -> None:
    pairs = pairs_of(size, count)

    def row(name: str) -> list[str]:
        descriptor, goal = WITHOUT_GRADIENTS[name]
        found = [specgate.metamer(descriptor, target, start) for target, start in pairs]
        errors, calls, likeness = np.transpose([(f.error, f.calls, f.correlation) for f in found])
        return [
            name,
            f"{np.sum(errors <= goal)} within {goal:.0e}",
            f"{errors.max():.0e}",
            f"{np.median(calls):.0f} / {calls.max():.0f}",
            f"{np.median(likeness):.3f} / {likeness.min():.2f}",
        ]

    print_table(
        f"Without gradients, {len(pairs)} pairs of {size}×{size}",
        [
            "descriptor",
            "pairs",
            "worst error",
            "calls, median / most",
            "correlation, median / least",
        ],
        (row(name) for name in WITHOUT_GRADIENTS if not only or name in only),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["differences", "gradients", "resnet"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[128])
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument(
        "--only", nargs="+", default=[], help="descriptors, as the tables name them"
    )
    options = parser.parse_args()
    for size in options.sizes:
        for part in options.parts:
            if part == "differences":
                differences(size, options.pairs, options.only)
            else:  # these need PyTorch and plenoptic
                getattr(import_module("metamer_rivals"), part)(size, options.pairs, options.only)


if __name__ == "__main__":
    main()
