"""The gate as one node of autograd's graph, and the choice between `kernel` and `formula`."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from specgate.nn import formula, kernel
from specgate.nn.formula import Summary

# PyTorch has no public test for forward mode, or for the wrappers of `torch.func` and of
# `is_grads_batched`. Without its private ones, the layer takes the formula, which is always right.
_FUNCTORCH = getattr(getattr(torch, "_C", None), "_functorch", None)
HAS_PRIVATE_NAMES = (
    hasattr(forward_ad, "_current_level")
    and hasattr(_FUNCTORCH, "is_functorch_wrapped_tensor")
    and hasattr(_FUNCTORCH, "is_legacy_batchedtensor")
)


def evaluate(x: Tensor, weighted: bool) -> Tensor:
    """g(x) x if `weighted`, and otherwise g(x), with shape (N, C, 1, 1)."""
    # An exported program has no place for a custom backward pass. A custom `jvp` would stop the
    # compiler, and PyTorch would take its own forward derivative to be zero.
    if not HAS_PRIVATE_NAMES or torch.compiler.is_exporting() or _in_forward_mode():
        gate = formula.summarize(x).gate
        return formula.weigh(x, gate) if weighted else gate
    return _Gate.apply(x, weighted)[0]


class _Gate(torch.autograd.Function):
    """Keeps only the input and its summary. The backward pass makes the Gram matrices again."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, weighted: bool) -> tuple[Tensor, Tensor]:
        route = kernel if _is_ordinary(x) else formula
        summary = route.summarize(x)
        output = route.weigh(x, summary.gate) if weighted else summary.gate
        return output, torch.stack(summary)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, bool], output: tuple[Tensor, Tensor]) -> None:
        x, ctx.weighted = inputs
        ctx.mark_non_differentiable(output[1])
        ctx.save_for_backward(x, output[1])

    @staticmethod
    def backward(ctx: Any, upstream: Tensor, _: Tensor) -> tuple[Tensor, None]:
        x, numbers = ctx.saved_tensors
        if torch.is_grad_enabled():  # for higher derivatives, the summary must depend on x
            return formula.backward(x, formula.summarize(x), upstream, ctx.weighted), None
        route = kernel if _is_ordinary(x, upstream) else formula
        return route.backward(x, Summary(*numbers.unbind()), upstream, ctx.weighted), None


def _is_ordinary(*tensors: Tensor) -> bool:
    """Whether nothing needs to follow what is done with these tensors."""
    if torch.compiler.is_compiling() or _in_forward_mode():
        return False
    return all(
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.numel() > 0
        and not torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        and not torch._C._functorch.is_legacy_batchedtensor(tensor)
        for tensor in tensors
    )


def _in_forward_mode() -> bool:
    # The input cannot tell: in a Hessian, its tangent lies under a wrapper of reverse mode.
    return forward_ad._current_level >= 0
