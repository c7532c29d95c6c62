"""Gradients of descriptors: by formula for some of ours, and by autograd for PyTorch's."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from specgate.descriptors.answers import Answer
from specgate.descriptors.calling import Caller
from specgate.numeric import Floats, as_array
from specgate.spectral import concentration, concentration_gradient, gate, gate_gradient
from specgate.transforms.colour import GREY_WEIGHTS, in_grey

Pullback: TypeAlias = Callable[[Floats], Floats]  # w -> Jᵀw, in the image's shape
Formula: TypeAlias = Callable[[Floats], Pullback]  # of a grey image


def singular_values(image: Floats) -> Floats:
    """Of the centered image, largest first: the whole spectrum, which the gate sums up."""
    return np.linalg.svdvals(image - image.mean())


def _singular_values_pullback(image: Floats) -> Pullback:
    left, _, right = np.linalg.svd(image - image.mean(), full_matrices=False)

    def pullback(weights: Floats) -> Floats:
        used = np.flatnonzero(weights)
        slope = left[:, used] * weights[used] @ right[used]
        return slope - slope.mean()

    return pullback


def _of_gradient(gradient: Callable[[Floats], Floats]) -> Formula:
    return lambda image: partial(np.multiply, gradient(image))


BY_NAME = {
    "gate": _of_gradient(gate_gradient),
    "gate_uncentered": _of_gradient(partial(gate_gradient, centering="none")),
    "participation": _of_gradient(lambda F: -concentration_gradient(F) / concentration(F) ** 2),
    "mean": _of_gradient(lambda F: np.full(F.shape, 1 / F.size)),
}


def formula_for(descriptor: Any) -> Formula | None:
    """`descriptor` is as the caller gave it."""
    if isinstance(descriptor, str):
        return BY_NAME.get(descriptor)
    if descriptor is singular_values:
        return _singular_values_pullback
    return BY_NAME["gate"] if descriptor is gate else None


def by_formula(formula: Formula, image: Floats) -> Pullback:
    at_image = cache(lambda: formula(in_grey(image[None])[0]))  # most images are never asked
    return lambda weights: _like(image, at_image()(weights))


def by_autograd(caller: Caller, image: Floats, original: Floats) -> tuple[Answer, Pullback]:
    """Call a PyTorch descriptor as `caller` does, but keep the graph."""
    import torch

    with caller.guarded(), torch.inference_mode(False), torch.enable_grad():
        leaf = caller.in_its_form(image[None]).requires_grad_()
        output = caller.run(leaf.clone(), original[None])  # the function may work in place
        if isinstance(output, Mapping):
            output = torch.cat([output[key].ravel() for key in caller.how.keys or output])
        if isinstance(output, list | tuple):
            output = torch.stack(list(output))
        output = output.squeeze(0)
        answer = caller.finite(as_array(output))

    def pullback(weights: Floats) -> Floats:
        # Unit weights, since small ones would underflow in half or single precision.
        size = abs(weights).max() or 1.0
        cotangent = torch.as_tensor(weights / size).to(output)
        [slope] = torch.autograd.grad(output, leaf, cotangent, retain_graph=True)
        planes = slope[0].cpu().double().numpy() * size
        if not np.isfinite(planes.sum()):  # such as a square root's, where the image is flat
            planes[~np.isfinite(planes)] = 0
        return _like(image, np.moveaxis(planes, 0, 2) if caller.how.color else planes[0])

    return answer, pullback


def _like(image: Floats, slope: Floats) -> Floats:
    """A gradient, taken back through the change to grey or to colour that the descriptor needed."""
    if slope.ndim < image.ndim:
        return slope[..., None] * (np.array(GREY_WEIGHTS) / sum(GREY_WEIGHTS))
    return slope.sum(axis=2) if slope.ndim > image.ndim else slope
