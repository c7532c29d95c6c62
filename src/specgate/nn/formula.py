"""The gate and its gradient, in operations that autograd, `torch.func` and the compiler can follow.

With Z a centered channel, G = ZᵀZ, the energy E = tr G and the concentration q = ‖G‖² / E²,

    ∂q/∂Z = 4 Z (G - q E I) / E².
"""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

PIXELS = (2, 3)
SMALL_SIDE = 8
VECTOR_CHANNELS = 16  # fewer do not fill a vector register


class Summary(NamedTuple):
    """What the backward pass needs of a channel F, besides F. Each has shape (N, C, 1, 1)."""

    middle: Tensor
    scale: Tensor
    mean: Tensor  # Z = (F - middle) scale - mean
    ridge: Tensor  # q E
    steepness: Tensor  # ∂g/∂Z = steepness Z (G - ridge I)
    gate: Tensor


def summarize(x: Tensor) -> Summary:
    middle, scale = middle_and_scale(x)
    scaled = (x - middle) * scale
    mean = scaled.mean(PIXELS, keepdim=True)
    Z = upright(scaled - mean)
    G = _product(Z.mT, Z)
    energy = G.diagonal(dim1=2, dim2=3).sum(2)[..., None, None]
    squares = (G * G).sum(PIXELS, keepdim=True)
    return Summary(middle, scale, mean, *from_gram(energy, squares, min(x.shape[2], x.shape[3])))


def weigh(x: Tensor, gate: Tensor) -> Tensor:
    return (x * gate).to(x.dtype)


def backward(x: Tensor, summary: Summary, upstream: Tensor, weighted: bool) -> Tensor:
    """The gradient with respect to x, given that with respect to g(x) x if `weighted`, or g(x)."""
    upstream = upstream.to(summary.gate.dtype)
    Z = upright((x - summary.middle) * summary.scale - summary.mean)
    slope = _product(Z, _product(Z.mT, Z)) - summary.ridge * Z
    slope = slope - slope.mean(PIXELS, keepdim=True)
    slope = slope.mT if is_wide(x) else slope
    if not weighted:
        return (slope * multiplier(upstream, summary)).to(x.dtype)
    weight = (upstream * x).sum(PIXELS, keepdim=True)
    return (upstream * summary.gate + slope * multiplier(weight, summary)).to(x.dtype)


def middle_and_scale(x: Tensor) -> tuple[Tensor, Tensor]:
    """An offset and a gain that take each channel into [-1, 1], in float32 or float64.

    Less the middle of its range, a map has no offset left, so its mean rounds at the scale of the
    contrast. In [-1, 1], its fourth powers neither overflow nor vanish. The gate ignores offset and
    gain, so autograd may treat both as constants, to every order.
    """
    dtype = torch.promote_types(x.dtype, torch.float32)
    low = x.detach().amin(PIXELS, keepdim=True).to(dtype)
    high = x.detach().amax(PIXELS, keepdim=True).to(dtype)
    radius = high / 2 - low / 2  # high - low can pass the largest float
    tiny = torch.finfo(dtype).tiny
    return low + radius, radius.clamp(tiny, 1 / tiny).reciprocal().masked_fill(low == high, 1)


def from_gram(energy: Tensor, squares: Tensor, n: int) -> tuple[Tensor, Tensor, Tensor]:
    """The ridge, steepness and gate of maps whose shorter side is n, from tr G and ‖G‖²."""
    flat = energy == 0
    energy = energy.masked_fill(flat, 1)
    ridge = squares / energy
    gate_per_q = n / (2 * (n - 1)) if n > 1 else 0
    steepness = (4 * gate_per_q / (energy * energy)).masked_fill(flat, 0)
    q = (ridge / energy).masked_fill(flat, 0)  # so that no gradient, however large, gets through
    g = 0.5 + (q - 1 / n) * gate_per_q
    # The clamp undoes rounding and lifts flat channels to 1/2. Autograd must not see it, or the
    # curvature would vanish at both ends of the range.
    return ridge, steepness, g + (g.clamp(0.5, 1) - g).detach()


def multiplier(weight: Tensor, summary: Summary) -> Tensor:
    """What turns Z (G - ridge I), once centered, into `weight` times the gate's gradient."""
    # A flat channel's weight may have overflowed. A faint one's is small where its scale is large,
    # so those two meet first.
    return weight.masked_fill(summary.steepness == 0, 0) * summary.scale * summary.steepness


def upright(maps: Tensor) -> Tensor:
    """Wide maps transposed. The gate is the same, and the Gram matrix is smaller."""
    return maps.mT if is_wide(maps) else maps


def is_wide(maps: Tensor) -> bool:
    """Whether ZZᵀ is small enough to prefer to ZᵀZ, which MKL makes about twice as fast."""
    # A plain comparison would tie an export to one aspect ratio.
    return statically_known_true(2 * maps.shape[3] > 3 * maps.shape[2])


def is_small(maps: Tensor) -> bool:
    """Whether a sum of outer products beats the batched matrix product, as on a CPU it can."""
    _, channels, height, width = maps.shape
    conditions = (height <= SMALL_SIDE, width <= SMALL_SIDE, channels >= VECTOR_CHANNELS)
    return maps.is_cpu and all(statically_known_true(condition) for condition in conditions)


def _product(A: Tensor, B: Tensor) -> Tensor:
    if is_small(A):
        return (A.unsqueeze(4) * B.unsqueeze(2)).sum(3)
    with _without_autocast(A.device.type):
        return A @ B


def _without_autocast(device: str) -> AbstractContextManager[object]:
    if torch.amp.is_autocast_available(device):
        return torch.autocast(device, enabled=False)
    return nullcontext()
