"""The outputs of a network's layers as maps. A transformer's tokens go back on their grid."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from difflib import get_close_matches
from functools import partial
from typing import Any

import torch

from specgate.aliases import Maps
from specgate.errors import UserError

MOST_EXTRA_TOKENS = 8  # class, distillation and register tokens, which come first
MOST_LISTED = 50


def layer_maps(
    model: torch.nn.Module, inputs: torch.Tensor, names: Collection[str]
) -> dict[str, Maps]:
    """(channel, y, x) for a batch of one input, from each named layer whose output has maps."""
    found: dict[str, Maps] = {}
    grids: list[tuple[int, int]] = []
    channels_last = getattr(model, "output_fmt", None) == "NHWC"

    def record(name: str, module: torch.nn.Module, arguments: Any, output: Any) -> None:
        if convolves := isinstance(module, torch.nn.Conv2d):
            grids.append(tuple(output.shape[-2:]))
        if name in names and name not in found:
            maps = _as_maps(output, grids, channels_last and not convolves)
            if maps is not None and min(maps.shape[1:]) > 1:
                found[name] = maps.float().numpy().copy()  # the next layer may work in place

    with ExitStack() as hooks, torch.inference_mode():
        for name, module in model.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(record, name)))
        model(inputs)
    return found


def check_layers(model: torch.nn.Module, inputs: torch.Tensor, names: Sequence[str]) -> None:
    """Refuse a name that gives no maps, and list those that do."""
    if names and len(layer_maps(model, inputs, names)) == len(names):
        return
    modules = [name for name, _ in model.named_modules() if name]
    with_maps = layer_maps(model, inputs, set(modules))
    right = [name for name in modules if name in with_maps]
    depths = sorted({name.count(".") for name in right}, reverse=True)
    levels = [[name for name in right if name.count(".") <= depth] for depth in depths]
    listed = next((level for level in levels if len(level) <= MOST_LISTED), right[:MOST_LISTED])
    choice = ", ".join(listed)
    if deeper := [name for name in right if name not in listed]:
        choice += f", or {len(deeper)} more such as {deeper[0]}"
    if not names:
        raise UserError(f"name at least one --layer of the model: {choice}")
    wrong = next(name for name in names if name not in with_maps)
    fault = f"the layer {wrong!r} gives no maps" if wrong in modules else f"no layer {wrong!r}"
    close = "".join(f" (did you mean {name}?)" for name in get_close_matches(wrong, deeper, 1, 0.9))
    raise UserError(f"{fault}{close}; choose from {choice}")


def _as_maps(output: Any, grids: list[tuple[int, int]], channels_last: bool) -> torch.Tensor | None:
    if isinstance(output, dict):
        output = tuple(output.values())
    if isinstance(output, tuple | list) and output:
        output = output[0]
    if not isinstance(output, torch.Tensor) or output.shape[:1] != (1,):
        return None
    if output.ndim == 4:
        _, a, b, c = output.shape
        # Swin and ConvNeXt put the channels last in some layers, and nothing but the shape says so.
        last = (b, c) not in grids and a == b if a != c else channels_last
        return output[0].permute(2, 0, 1) if last else output[0]
    if output.ndim == 3 and (grid := _grid_of(output.shape[1], grids)):
        return output[0, -grid[0] * grid[1] :].T.reshape(-1, *grid)
    return None


def _grid_of(tokens: int, grids: list[tuple[int, int]]) -> tuple[int, int] | None:
    """Tokens come from a convolution's output, and some models then merge them two by two."""
    for height, width in reversed(grids):
        if 0 <= tokens - height * width <= MOST_EXTRA_TOKENS:
            return height, width
    merged = ((height >> k, width >> k) for height, width in grids for k in range(1, 5))
    return next((grid for grid in merged if grid[0] * grid[1] == tokens), None)
