"""The layer's forward and backward passes, against an SVD and a squeeze-and-excitation block."""

from collections.abc import Callable
from functools import partial

import torch
from timing import best_seconds, print_table

from specgate.nn import SpectralGate

Layer = Callable[[torch.Tensor], torch.Tensor]

SVD_SHAPE = (64, 64, 32, 32)
TARGET_SPEEDUP = 3
RESNET_STAGES = [(32, 64, 56, 56), (32, 128, 28, 28), (32, 256, 14, 14), (32, 512, 7, 7)]


def by_svd(x: torch.Tensor) -> torch.Tensor:
    energies = torch.linalg.svdvals(x - x.mean((2, 3), keepdim=True)) ** 2
    q = (energies**2).sum(-1) / energies.sum(-1) ** 2
    n = min(x.shape[2:])
    return x * (0.5 + (n * q - 1) / (2 * (n - 1)))[..., None, None]


def squeeze_and_excitation(channels: int, reduction: int = 16) -> Layer:
    excite = torch.nn.Sequential(
        torch.nn.Linear(channels, channels // reduction),
        torch.nn.ReLU(),
        torch.nn.Linear(channels // reduction, channels),
        torch.nn.Sigmoid(),
    )
    return lambda x: x * excite(x.mean((2, 3)))[..., None, None]


def forward_and_backward(layer: Layer, x: torch.Tensor, upstream: torch.Tensor) -> torch.Tensor:
    leaf = x.detach().requires_grad_()
    layer(leaf).backward(upstream)
    return leaf.grad


def milliseconds(rival: Layer, shape: tuple[int, ...]) -> tuple[float, float]:
    """The times of the gate and of its rival, on the same input."""
    x, upstream = torch.randn(2, *shape)
    layers = {"gate": SpectralGate(), "rival": rival}
    seconds = best_seconds(
        {name: partial(forward_and_backward, layer, x, upstream) for name, layer in layers.items()}
    )
    return 1e3 * seconds["gate"], 1e3 * seconds["rival"]


def label(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))


def main() -> None:
    torch.manual_seed(0)
    sample = torch.randn(2, 4, *SVD_SHAPE[1:])
    torch.testing.assert_close(
        forward_and_backward(SpectralGate(), *sample), forward_and_backward(by_svd, *sample)
    )
    print(f"PyTorch {torch.__version__}, CPU, {torch.get_num_threads()} threads, float32")

    ours, svd = milliseconds(by_svd, SVD_SHAPE)
    print_table(
        f"Forward and backward, against the same gate by SVD (target: {TARGET_SPEEDUP}× faster)",
        ["input", "SpectralGate (ms)", "svdvals (ms)", "speedup"],
        [[label(SVD_SHAPE), f"{ours:.1f}", f"{svd:.1f}", f"{svd / ours:.1f}×"]],
    )

    rows = []
    for shape in RESNET_STAGES:
        ours, block = milliseconds(squeeze_and_excitation(shape[1]), shape)
        rows.append([label(shape), f"{ours:.1f}", f"{block:.1f}", f"{ours / block:.1f}×"])
    print_table(
        "Forward and backward, at ResNet-18's four stages",
        ["input", "SpectralGate (ms)", "squeeze-and-excitation (ms)", "cost"],
        rows,
    )


if __name__ == "__main__":
    main()
