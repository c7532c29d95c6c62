"""The check of a layout: a disturbed part of the input must show in that part of the maps.

A shape cannot tell a layout: 96×96×96 may have its channels first or last, and 196 tokens may be
14 rows, or 4 windows. So the network is run on a random picture with its left, right, top or bottom
half disturbed. Each position of a layer then *leans* to the side that moves it more, from +1 for
left or top to −1 for right or bottom. A ratio is used because positions differ widely in how much
they move at all. Under the right layout, the leanings follow the columns and the rows.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from specgate.aliases import Floats
from specgate.networks.layouts import Layout, token_layouts

PROBES = 5  # the pictures of one round
# The pairs of them that differ in the left, right, top and bottom half.
PAIRS = ((0, 1), (1, 3), (0, 2), (2, 3))
# Of the leanings' weight, the share that must be on the right side, less that on the wrong side.
LEAST_AGREEMENT = 0.8
LEAST_LINE_AGREEMENT = 0.3  # the same in each row and column, which a shift of one token breaks
LEAST_EVIDENCE = 4  # in standard errors, since a few positions may fall in order by chance


class Fit(NamedTuple):
    layout: Layout
    score: float  # larger for the layout that explains more of the leanings
    passes: bool


def probes(like: torch.Tensor, seed: int) -> torch.Tensor:
    """A picture; with its left, its top and all of it replaced; and the first again.

    They have the size and the range of the inputs `like`, and detail at every scale.
    """
    channels, height, width = like.shape[1:]
    generator = torch.Generator().manual_seed(seed)
    pictures = torch.zeros(2, channels, height, width)
    for cell in (1, 4, 16):
        coarse = (2, channels, -(-height // cell), -(-width // cell))
        noise = torch.rand(coarse, generator=generator) - 0.5
        pictures += torch.nn.functional.interpolate(noise, (height, width))
    low, high = min(like.min().item(), 0), max(like.max().item(), 1)
    plain, other = low + (high - low) * (0.5 + pictures / 2).clamp(0, 1)
    left, top = plain.clone(), plain.clone()
    left[..., : width // 2] = other[..., : width // 2]
    top[:, : height // 2] = other[:, : height // 2]
    return torch.stack([plain, left, top, other, plain]).to(like)


def is_random(output: torch.Tensor, batch_axis: int) -> bool:
    """Whether the two equal probes gave outputs that differ by more than rounding."""
    first, _, _, other, again = output.float().unbind(batch_axis)
    rounding = 8 * torch.finfo(output.dtype).eps * first.norm() if output.is_floating_point() else 0
    return bool((again - first).norm() > 0.1 * (other - first).norm() + rounding)


def responses(output: torch.Tensor, axes: str) -> Floats:
    """(4, H, W) or (4, L): the squared change of each position as each half is disturbed."""
    values = Layout(axes).arrange(output)
    values = values if values.dtype == torch.float64 else values.float()
    changes = [(values[a] - values[b]).square_().sum(0) for a, b in PAIRS]
    return torch.stack(changes).cpu().double().numpy()


def leanings(response: Floats) -> Floats:
    """(2, ...): to the left, and to the top. A position that never moves leans nowhere."""
    near, far = response[0::2], response[1::2]
    total = near + far
    return np.divide(near - far, total, out=np.zeros_like(total), where=total > 0)


def best_fit(response: Floats, axes: str, size: Sequence[int]) -> Fit | None:
    """The best layout with this order of axes. Tokens may have no grid at all."""
    leaning = leanings(np.nan_to_num(response, posinf=0))
    moving = response.sum(0) > 0
    flat = leaning.reshape(2, -1) - leaning.reshape(2, -1).mean(1, keepdims=True)
    scores = {}
    for layout, grid in _candidates(axes, leaning.shape[1:], size):
        expected = np.stack(np.broadcast_arrays(_sides(grid[1]), _sides(grid[0])[:, None]))
        found = flat[:, layout.start : layout.start + grid[0] * grid[1]]
        scores[layout] = np.vdot(found, expected) / np.sqrt(np.vdot(expected, expected))
    if not scores:
        return None
    best = max(scores, key=scores.__getitem__)
    if best.grid:
        cells = slice(best.start, best.start + best.grid[0] * best.grid[1])
        leaning, moving = leaning[:, cells].reshape(2, *best.grid), moving[cells].reshape(best.grid)
    across, down = np.where(moving, leaning, np.nan)
    # Per position, so that orders of axes with different numbers of positions can be compared.
    score = scores[best] / np.sqrt(flat.shape[1])
    return Fit(best, float(score), _in_order(across) and _in_order(down.T))


def is_local(response: Floats) -> bool:
    """Whether positions clearly belong to parts of the image, in whatever order they stand."""
    return bool(leanings(response).reshape(2, -1).std(1).min() > 0.3)


def _candidates(
    axes: str, shape: tuple[int, ...], size: Sequence[int]
) -> Iterator[tuple[Layout, tuple[int, ...]]]:
    if "L" in axes:
        for layout in token_layouts(axes, shape[0], size):
            yield layout, layout.grid or ()
    elif max(shape) > 1:
        yield Layout(axes), shape


def _sides(count: int) -> Floats:
    """+1 for the first half of some columns, −1 for the second, and 0 for one in the middle."""
    return np.sign((count - 1) / 2 - np.arange(count))


def _in_order(leaning: Floats) -> bool:
    """Whether the left columns lean to the left and the right ones to the right. NaN abstains."""
    count = leaning.shape[1]
    if count == 1:
        return True
    # Strides and padding shift the maps a little, so the middle may lean either way.
    clear = abs((count - 1) / 2 - np.arange(count)) >= min(0.5 + count / 10, (count - 1) / 2)
    sides, leaning = _sides(count)[clear], leaning[:, clear]
    left, right = (half[~np.isnan(half)] for half in np.split(leaning, 2, axis=1))
    if not left.size or not right.size:
        return False
    gap = left.mean() - right.mean()
    error = np.sqrt(left.var() / left.size + right.var() / right.size + 1e-3 / left.size)
    signed = np.nan_to_num(leaning - (left.mean() + right.mean()) / 2) * sides
    weight = abs(signed)
    return bool(
        gap > LEAST_EVIDENCE * error
        and signed.sum() >= LEAST_AGREEMENT * weight.sum()
        and all((signed.sum(k) >= LEAST_LINE_AGREEMENT * weight.sum(k)).all() for k in (0, 1))
    )
