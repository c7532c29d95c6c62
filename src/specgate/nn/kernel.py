"""`formula` for ordinary tensors that nothing traces: in place, and on a CPU in blocks.

Passes over memory cost more here than arithmetic does. So a CPU takes each block of channels
through all its steps while the block is in cache.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from specgate.nn.formula import (
    PIXELS,
    Summary,
    from_gram,
    is_small,
    is_wide,
    middle_and_scale,
    multiplier,
)

# Smaller blocks spend their time in Python, and larger ones in memory.
BLOCK_PIXELS_PER_THREAD = 2**19


def summarize(x: Tensor) -> Summary:
    middle, scale = middle_and_scale(x)
    mean, energy, squares = (torch.empty_like(middle) for _ in range(3))
    for block in _blocks(x, middle, scale, mean, energy, squares):
        _measure(*block)
    return Summary(middle, scale, mean, *from_gram(energy, squares, min(x.shape[2:])))


def weigh(x: Tensor, gate: Tensor) -> Tensor:
    """`gate` times x. In half precision, this makes no float32 tensor of x's size."""
    output = torch.empty_like(x)
    for maps, factor, out in _blocks(x, gate, output):
        torch.mul(maps, factor, out=out)
    return output


def backward(x: Tensor, summary: Summary, upstream: Tensor, weighted: bool) -> Tensor:
    """The gradient with respect to x, given that with respect to g(x) x if `weighted`, or g(x)."""
    gradient = torch.empty_like(x)
    for maps, above, out, *numbers in _blocks(x, upstream, gradient, *summary):
        _differentiate(maps, Summary(*numbers), above, weighted, out)
    return gradient


def _measure(
    x: Tensor, middle: Tensor, scale: Tensor, mean: Tensor, energy: Tensor, squares: Tensor
) -> None:
    """Fill in `mean`, `energy` and `squares`."""
    Z = _scaled(x, middle, scale)
    Z -= torch.mean(Z, PIXELS, keepdim=True, out=mean)
    G = _gram(Z)
    torch.sum(G.diagonal(dim1=2, dim2=3), 2, out=energy[..., 0, 0])
    torch.sum(G.mul_(G), PIXELS, keepdim=True, out=squares)


def _differentiate(
    x: Tensor, summary: Summary, upstream: Tensor, weighted: bool, out: Tensor
) -> None:
    x, upstream = x.to(summary.gate.dtype), upstream.to(summary.gate.dtype)
    weight = (upstream * x).sum(PIXELS, keepdim=True) if weighted else upstream

    Z = _scaled(x, summary.middle, summary.scale).sub_(summary.mean)
    G = _gram(Z)
    G.diagonal(dim1=2, dim2=3).sub_(summary.ridge[..., 0])
    slope = _product(G, Z) if is_wide(Z) else _product(Z, G)
    del Z, G
    slope -= slope.mean(PIXELS, keepdim=True)
    slope *= multiplier(weight, summary)

    slope = _arranged(slope, channels_last=out.stride(1) == 1)
    if weighted:
        torch.addcmul(slope, upstream, summary.gate, out=out)
    else:
        out.copy_(slope)


def _blocks(x: Tensor, *others: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Matching slices of tensors of shape (N, C, ...): whole images, or some channels of one."""
    if not x.is_cpu:  # an accelerator wants few, large launches
        yield x, *others
        return
    _, channels, height, width = x.shape
    maps = torch.get_num_threads() * max(1, BLOCK_PIXELS_PER_THREAD // (height * width))
    images = max(1, maps // channels)
    for batch in zip(*(torch.split(tensor, images) for tensor in (x, *others)), strict=True):
        if maps >= channels:
            yield batch
        else:
            yield from zip(*(torch.split(tensor, maps, 1) for tensor in batch), strict=True)


def _scaled(x: Tensor, middle: Tensor, scale: Tensor) -> Tensor:
    """(x - middle) scale, as a new tensor in the memory format that `_product` wants."""
    maps = _arranged(x.to(middle.dtype), channels_last=is_small(x))
    maps = maps - middle if maps is x else maps.sub_(middle)
    return maps.mul_(scale)


def _gram(Z: Tensor) -> Tensor:
    return _product(Z, Z.mT) if is_wide(Z) else _product(Z.mT, Z)


def _product(A: Tensor, B: Tensor) -> Tensor:
    """A @ B. Autocast leaves it alone, as it does every operation that is given its output."""
    shape = (*A.shape[:3], B.shape[3])
    if not (is_small(A) and is_small(B)):
        out = A.new_empty(shape)
        torch.bmm(A.flatten(0, 1), B.flatten(0, 1), out=out.flatten(0, 1))
        return out
    # With channels last, each of these steps is vectorized across the channels.
    out = torch.empty(shape, dtype=A.dtype, device=A.device, memory_format=torch.channels_last)
    columns, rows = torch.split(A, 1, dim=3), torch.split(B, 1, dim=2)
    torch.mul(columns[0], rows[0], out=out)
    for column, row in zip(columns[1:], rows[1:], strict=True):
        out.addcmul_(column, row)
    return out


def _arranged(x: Tensor, channels_last: bool) -> Tensor:
    """x itself if it is in that memory format, and otherwise a copy that is."""
    memory_format = torch.channels_last if channels_last else torch.contiguous_format
    if x.is_contiguous(memory_format=memory_format):
        return x
    images, channels, height, width = x.shape
    if x.is_cpu and x.is_contiguous():
        return _transposed(x.flatten(2)).view(images, height, width, channels).permute(0, 3, 1, 2)
    if x.is_cpu and x.is_contiguous(memory_format=torch.channels_last):
        return _transposed(x.flatten(2).mT).view(x.shape)
    return x.contiguous(memory_format=memory_format)


def _transposed(matrices: Tensor) -> Tensor:
    """`matrices.mT.contiguous()`, but vectorized, which a CPU's strided copy is not.

    To shuffle the channels of a one-pixel image in groups is to transpose them as a matrix.
    """
    count, rows, columns = matrices.shape
    pixels = matrices.view(count, 1, 1, rows * columns).permute(0, 3, 1, 2)
    return torch.channel_shuffle(pixels, rows).view(count, columns, rows)
