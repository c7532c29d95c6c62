"""The gate as a PyTorch layer. It needs the `nn` extra."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

try:
    import torch
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "specgate.nn needs PyTorch. Install the `nn` extra from your checkout of specgate: "
        'pip install ".[nn]" (the name specgate on PyPI belongs to another project).',
        name="torch",
    ) from None

from torch.fx.experimental.symbolic_shapes import statically_known_true

__all__ = ["SpectralGate", "gate"]

PIXELS = (2, 3)


class SpectralGate(torch.nn.Module):
    """Weight each channel F of an (N, C, H, W) tensor by its gate: g(F) F.

    The layer has no parameters, and keeps its input's shape, dtype and memory format. See `gate`
    for the weights.

    Parameters
    ----------
    *args, **kwargs
        Ignored, as by `torch.nn.Identity`. The class can therefore be handed to code that builds
        a squeeze-and-excitation block from channel counts, ratios and activations.

    Examples
    --------
    >>> x = torch.tensor([[[[1.0, -1], [-1, 1]], [[4, 4], [4, 4]]]])
    >>> SpectralGate()(x)[0].tolist()
    [[[1.0, -1.0], [-1.0, 1.0]], [[2.0, 2.0], [2.0, 2.0]]]
    """

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x * gate(x)[..., None, None]).to(x.dtype)


@torch.fx.wrap  # one node to torch.fx, which cannot trace the checks
def gate(x: torch.Tensor) -> torch.Tensor:
    """The gate of each channel: g = 1/2 + (n q - 1) / (2 (n - 1)), with n the shorter side.

    Parameters
    ----------
    x : floating-point tensor of shape (N, C, H, W)

    Returns
    -------
    tensor of shape (N, C)
        In [1/2, 1], differentiable, and in float32 unless `x` is float64. It is 1/2, with zero
        gradient, for a flat channel and for maps with a side of 1. It is NaN for a channel that
        holds NaN or infinity.

    Raises
    ------
    TypeError
        If `x` is not floating-point.
    ValueError
        If `x` does not have four axes, or its maps have no pixels.

    Examples
    --------
    >>> gate(torch.tensor([[[[1.0, -1], [-1, 1]], [[4, 4], [4, 4]]]]))
    tensor([[1.0000, 0.5000]])
    """
    if not x.is_floating_point():
        raise TypeError(f"the input must be floating-point, not {x.dtype}")
    if x.ndim != 4 or x.shape[2] == 0 or x.shape[3] == 0:
        raise ValueError(
            f"the input must have shape (N, C, H, W) with H, W ≥ 1; got {tuple(x.shape)}"
        )
    q = _concentration(x.to(torch.promote_types(x.dtype, torch.float32)).contiguous())
    n = min(x.shape[2], x.shape[3])
    g = 0.5 + (q - 1 / n) * (n / (2 * (n - 1)) if n > 1 else 0)
    # The clamp undoes rounding and lifts flat channels to 1/2. Autograd must not see it, or the
    # curvature would vanish at both ends of the range.
    return g + (g.clamp(0.5, 1) - g).detach()


def _concentration(x: torch.Tensor) -> torch.Tensor:
    """q = ‖ZZᵀ‖² / ‖Z‖⁴ of each centered channel Z, and 0 for a flat one."""
    # q ignores offset and gain, so autograd may treat both as constants, to every order.
    low, high = x.detach().amin(PIXELS, keepdim=True), x.detach().amax(PIXELS, keepdim=True)
    # A span that would pass the largest float is halved.
    shrink = torch.ones_like(low).masked_fill((high - low).isinf(), 0.5)
    span = high * shrink - low * shrink
    # Against one of its own pixels a map has no offset left, so its mean rounds at the scale of
    # the contrast. In [0, 1], its fourth powers neither overflow nor vanish.
    scaled = torch.addcmul(-low * shrink, x, shrink) / span.masked_fill(span == 0, 1)
    Z = scaled - scaled.mean(PIXELS, keepdim=True)

    # Either Gram matrix gives q. Taking the smaller must not tie an export to one aspect ratio.
    tall = statically_known_true(x.shape[2] > x.shape[3])
    gram = _Gram.apply(Z.mT if tall else Z)
    flat = span[..., 0, 0] == 0
    energy = gram.diagonal(dim1=2, dim2=3).sum(2).masked_fill(flat, 1)
    return ((gram * gram).sum(PIXELS) / (energy * energy)).masked_fill(flat, 0)


class _Gram(torch.autograd.Function):
    """ZZᵀ, with autocast off in the backward pass too, where `torch.compile` would restore it."""

    generate_vmap_rule = True

    @staticmethod
    def forward(Z: torch.Tensor) -> torch.Tensor:
        with _without_autocast(Z.device.type):
            return Z @ Z.mT

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, slope: torch.Tensor) -> torch.Tensor:
        (Z,) = ctx.saved_tensors
        with _without_autocast(Z.device.type):
            return (slope + slope.mT) @ Z


def _without_autocast(device: str) -> AbstractContextManager[object]:
    if torch.amp.is_autocast_available(device):
        return torch.autocast(device, enabled=False)
    return nullcontext()
