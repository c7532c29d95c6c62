"""Follow which tensors are (N, C, H, W) by construction.

Convolutions, pooling and pointwise functions keep each position in its place. What comes from the
input through these alone needs no other check, which is as well: it may have dead channels, or too
few positions to show a disturbance. Any operation that is not listed here ends the trail.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

SPATIAL = """conv2d conv_transpose2d avg_pool2d max_pool2d adaptive_avg_pool2d adaptive_max_pool2d
    interpolate pad batch_norm group_norm instance_norm local_response_norm conv2d_relu
    batch_norm2d batch_norm2d_relu"""
POINTWISE = """add sub mul div truediv rsub neg abs pow square sqrt exp log clamp clip relu relu6
    leaky_relu prelu elu selu gelu silu mish sigmoid tanh softplus hardtanh hardswish hardsigmoid
    dropout dropout2d clone contiguous detach float to quantize_per_tensor dequantize add_relu"""
KEEP_POSITIONS = frozenset([*SPATIAL.split(), *POINTWISE.split(), "cat"])
MOVING_IN_PLACE = frozenset(["__setitem__", "copy_", "transpose_", "swapaxes_", "scatter_"])


class AlignedTensors(TorchFunctionMode):
    """While this is entered, it collects the tensors whose axes are those of `inputs`.

    >>> x = torch.ones(1, 3, 3, 3)
    >>> with AlignedTensors(x) as aligned:
    ...     kept, turned = (x + 1).relu(), x.transpose(1, 3).relu()
    >>> kept in aligned, turned in aligned
    (True, False)
    """

    def __init__(self, inputs: torch.Tensor) -> None:
        super().__init__()
        self._aligned: Any = WeakIdKeyDictionary({inputs: True})

    def __contains__(self, tensor: object) -> bool:
        return tensor in self._aligned

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        name = getattr(func, "__name__", "")
        if name in MOVING_IN_PLACE:
            self._aligned.pop(args[0], None)
        elif name.strip("_") in KEEP_POSITIONS and isinstance(result, torch.Tensor) and args:
            if self._keeps_positions(name.strip("_"), args, result):
                self._aligned[result] = True
            else:
                self._aligned.pop(result, None)  # as after `x += y`
        return result

    def _keeps_positions(self, name: str, args: Any, result: torch.Tensor) -> bool:
        if result.ndim != 4:
            return False
        if name == "cat":
            return all(each in self and each.shape[2:] == result.shape[2:] for each in args[0])
        if name in SPATIAL.split():
            return args[0] in self  # the other arguments are weights
        # A number, or one for each channel, has no positions to misplace.
        tensors = [each for each in args if isinstance(each, torch.Tensor)]
        maps = [each for each in tensors if each.shape[-2:].numel() > 1 or each in self]
        return bool(maps) and all(each in self for each in maps)
