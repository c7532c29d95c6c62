"""A layer's output as an array: its maps, or one vector for each image."""

from typing import Any

import torch

from specgate.aliases import Maps
from specgate.errors import UserError
from specgate.networks.inspection import Reader

POOLS = ("mean", "max", "class", "flatten")


def check_pool(pool: str | None) -> None:
    if pool is not None and pool not in POOLS:
        raise UserError(f"pool should be None or one of {', '.join(POOLS)}, not {pool!r}")


def refusal(reader: Reader, pool: str | None) -> str:
    """Why the layer cannot be read in this way, or nothing if it can."""
    if reader.layout is None or pool is None:
        return reader.fault
    if pool == "class" and not reader.layout.start:
        return "has no class token before its grid; use pool='mean'"
    return ""


def pooled(reader: Reader, output: Any, pool: str | None, count: int) -> Maps:
    """A copy, in float32 or wider, for a batch of `count` images."""
    layout, tensor = reader.layout, reader.tensor(output)
    assert layout is not None  # `refusal` has seen to that
    if tensor is None or tensor.ndim != len(layout.axes) or len(layout.arrange(tensor)) != count:
        raise UserError(f"the layer {reader.name!r} changes its layout from one batch to another")
    dtype = torch.float64 if tensor.dtype == torch.float64 else torch.float32
    values = layout.arrange(tensor)[..., 0] if pool == "class" else layout.maps(tensor)
    positions = tuple(range(2, values.ndim))
    if pool == "mean" and positions:
        values = values.mean(positions, dtype=dtype)
    elif pool == "max" and positions:
        values = values.amax(positions)
    values = values.to("cpu", dtype, copy=True, memory_format=torch.contiguous_format)
    return (values.flatten(1) if pool else values).numpy()
