"""What descriptors and networks both need of a PyTorch module. This imports no PyTorch."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from specgate.folders import imports_of
from specgate.state import EXCLUSIVE


def is_module(value: object) -> bool:
    torch = sys.modules.get("torch")  # a module cannot exist before torch is imported
    return torch is not None and isinstance(value, torch.nn.Module)


def input_channels(module: Any) -> int | None:
    """How many channels its first convolution takes, or else its first layer that says so."""
    import torch

    convolutions = (each for each in module.modules() if isinstance(each, torch.nn.Conv2d))
    layers = chain(convolutions, module.modules())
    return next((layer.in_channels for layer in layers if hasattr(layer, "in_channels")), None)


def first_weight(module: Any) -> Any:
    """A floating-point tensor of the module's, or None. Inputs take its dtype and device."""
    tensors = chain(module.parameters(), module.buffers())
    return next((each for each in tensors if each.is_floating_point()), None)


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Give this thread the module alone, in evaluation mode, and leave it as it was found.

    In training mode it would drop units at random, and learn the statistics of our pictures.
    """
    with EXCLUSIVE, imports_of(module):
        modes = {layer: layer.training for layer in module.modules()}
        if any(modes.values()):
            module.eval()
        try:
            yield
        finally:
            # Parents come first, so a frozen part of a model in training gets its own mode back.
            for layer, training in modes.items():
                if layer.training != training:
                    layer.train(training)
