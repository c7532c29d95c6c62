"""Large changes that leave an image recognisable. Planes are (channel, H, W)."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from specgate.aliases import Floats


def to_planes(image: Floats) -> Floats:
    return np.moveaxis(np.atleast_3d(image), 2, 0)


def from_planes(planes: Floats, shape: tuple[int, ...]) -> Floats:
    return np.moveaxis(planes, 0, 2).reshape(shape)


def blurs(planes: Floats) -> Iterator[Floats]:
    """Five Gaussian blurs, from a pixel wide to an eighth of the image."""
    spectrum = fft.dctn(planes, axes=(1, 2))
    # The eigenvalues of minus the second difference, whose eigenvectors are the DCT's.
    rows, columns = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in planes.shape[1:])
    for width in np.geomspace(0.8, max(*planes.shape[1:], 16) / 8, 5):
        blur = np.outer(np.exp(-rows * width**2 / 2), np.exp(-columns * width**2 / 2))
        yield fft.idctn(spectrum * blur, axes=(1, 2))


def with_statistics_of(other: Floats, planes: Floats) -> Iterator[Floats]:
    """The planes with the other's histogram, singular values, or Fourier amplitudes.

    They keep their own ranks, singular vectors or phases, so none turns into the other image.
    """
    matched = np.empty((len(planes), planes[0].size))
    for out, plane, model in zip(matched, planes, other, strict=True):
        ranks = np.linspace(0, model.size - 1, plane.size).round().astype(int)
        out[plane.argsort(axis=None, kind="stable")] = np.sort(model, axis=None)[ranks]
    yield matched.reshape(planes.shape)
    if other.shape == planes.shape:
        mean = planes.mean((1, 2), keepdims=True)
        left, _, right = np.linalg.svd(planes - mean, full_matrices=False)
        sigma = np.linalg.svdvals(other - other.mean((1, 2), keepdims=True))
        yield mean + left * sigma[:, None] @ right
        phases = np.exp(1j * np.angle(fft.rfft2(planes)))
        yield fft.irfft2(abs(fft.rfft2(other)) * phases, planes.shape[1:])


def leaps(image: Floats, target: Floats | None, rng: np.random.Generator) -> Iterator[Floats]:
    """Far-off images to try when small steps lead nowhere. They may leave the bounds."""
    planes = to_planes(image)
    mean, spread = planes.mean((1, 2), keepdims=True), planes.std()
    centered = planes - mean
    left, sigma, right = np.linalg.svd(centered, full_matrices=False)
    blurred = list(blurs(planes))
    changed = [
        *blurred,
        *(3 * planes - 2 * blur for blur in blurred[:3]),
        *(mean + left[..., :k] * sigma[:, None, :k] @ right[:, :k] for k in (1, 4, 16)),
        *(mean + gain * centered for gain in (0.1, 3)),
        *(planes + offset * spread for offset in (-2, 2)),
        planes + spread * rng.standard_normal(planes.shape),
        *(() if target is None else with_statistics_of(to_planes(target), planes)),
    ]
    return (from_planes(each, image.shape) for each in changed)
