"""The layer's cost in training: alone, and in a whole step of ResNet-18.

To time another version beside this one, give a file that defines its `SpectralGate`:

    git show f60c176:src/specgate/nn.py > version1.py
    python benchmarks/layer.py --baseline version1.py
"""

import argparse
import importlib
import sys
from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate
from pathlib import Path

import torch
from timing import best_seconds, print_table
from torchvision.models.resnet import BasicBlock, resnet18

from specgate.nn import SpectralGate

Layer = Callable[[torch.Tensor], torch.Tensor]
Attention = Callable[[int], torch.nn.Module]  # builds a layer for so many channels
Job = Callable[[], object]

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
SVD_SHAPE = (64, 64, 32, 32)
TARGET_SPEEDUP = 3
RESNET_STAGES = [(32, 64, 56, 56), (32, 128, 28, 28), (32, 256, 14, 14), (32, 512, 7, 7)]
FORMATS = {"contiguous": torch.contiguous_format, "channels-last": torch.channels_last}
TRAINING_BATCH = (16, 3, 224, 224)


def by_svd(x: torch.Tensor) -> torch.Tensor:
    energies = torch.linalg.svdvals(x - x.mean((2, 3), keepdim=True)) ** 2
    q = (energies**2).sum(-1) / energies.sum(-1) ** 2
    n = min(x.shape[2:])
    return x * (0.5 + (n * q - 1) / (2 * (n - 1)))[..., None, None]


class SqueezeAndExcitation(torch.nn.Module):
    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.excite = torch.nn.Sequential(
            torch.nn.Linear(channels, channels // reduction),
            torch.nn.ReLU(),
            torch.nn.Linear(channels // reduction, channels),
            torch.nn.Sigmoid(),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.excite(x.mean((2, 3)))[..., None, None]


def forward_and_backward(layer: Layer, x: torch.Tensor, upstream: torch.Tensor) -> torch.Tensor:
    leaf = x.detach().requires_grad_()
    layer(leaf).backward(upstream)
    return leaf.grad


def training_step(attention: Attention, compiled: bool) -> Job:
    """One step of SGD, for a ResNet-18 with `attention` at the end of each residual branch."""
    model = resnet18()
    for block in [module for module in model.modules() if isinstance(module, BasicBlock)]:
        block.bn2 = torch.nn.Sequential(block.bn2, attention(block.bn2.num_features))
    model.to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    network = torch.compile(model, fullgraph=True, dynamic=False) if compiled else model
    images = torch.randn(TRAINING_BATCH, device=DEVICE)
    labels = torch.randint(1000, TRAINING_BATCH[:1], device=DEVICE)

    def step() -> None:
        torch.nn.functional.cross_entropy(network(images), labels).backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def milliseconds(jobs: Mapping[str, Job], rounds: int) -> dict[str, float]:
    """Each job's best time. The first round also pays for compiling, and so never counts."""

    def finish(job: Job) -> None:
        job()
        torch.get_device_module(DEVICE).synchronize()

    seconds = best_seconds({name: partial(finish, job) for name, job in jobs.items()}, rounds)
    return {name: 1e3 * time for name, time in seconds.items()}


def peak_megabytes(job: Job) -> float:
    """The most that the job's tensors hold at once, beyond what was there before it."""
    if DEVICE.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        job()
        return (torch.cuda.max_memory_allocated() - before) / 1e6
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        job()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in events)) / 1e6


def label(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))


def against_svd() -> None:
    x, upstream = torch.randn(2, *SVD_SHAPE, device=DEVICE)
    layers = {"gate": SpectralGate(), "svd": by_svd}
    jobs = {name: partial(forward_and_backward, f, x, upstream) for name, f in layers.items()}
    torch.testing.assert_close(jobs["gate"](), jobs["svd"]())
    ours, svd = milliseconds(jobs, rounds=3).values()
    print_table(
        f"Forward and backward, against the same gate by SVD (target: {TARGET_SPEEDUP}× faster)",
        ["input", "SpectralGate (ms)", "svdvals (ms)", "speedup"],
        [[label(SVD_SHAPE), f"{ours:.1f}", f"{svd:.1f}", f"{svd / ours:.1f}×"]],
    )


def at_the_stages(attentions: Mapping[str, Attention]) -> None:
    rivals = [name for name in attentions if name != "SpectralGate"]
    rows = []
    for format_name, memory_format in FORMATS.items():
        times = {label(shape): stage(attentions, shape, memory_format) for shape in RESNET_STAGES}
        times["all four"] = {name: sum(ms[name] for ms in times.values()) for name in attentions}
        for inputs, ms in times.items():
            ratios = [f"{ms['SpectralGate'] / ms[rival]:.2f}" for rival in rivals]
            rows.append([format_name, inputs, *(f"{time:.1f}" for time in ms.values()), *ratios])
    header = [*(f"{name} (ms)" for name in attentions), *(f"gate / {name}" for name in rivals)]
    print_table(
        "Forward and backward, at ResNet-18's four stages", ["format", "input", *header], rows
    )


def stage(
    attentions: Mapping[str, Attention], shape: tuple[int, ...], memory_format: torch.memory_format
) -> dict[str, float]:
    x, upstream = (torch.randn(shape).to(DEVICE, memory_format=memory_format) for _ in range(2))
    layers = {name: attention(shape[1]).to(DEVICE) for name, attention in attentions.items()}
    jobs = {name: partial(forward_and_backward, f, x, upstream) for name, f in layers.items()}
    return milliseconds(jobs, rounds=15)


def in_training(attentions: Mapping[str, Attention], compiled: bool) -> None:
    attentions = {"none": torch.nn.Identity, **attentions}
    steps = {name: training_step(attention, compiled) for name, attention in attentions.items()}
    ms = milliseconds(steps, rounds=4)
    print_table(
        f"A training step of ResNet-18 on {label(TRAINING_BATCH)}, "
        + ("compiled" if compiled else "eager"),
        ["attention", "ms", "over none", "peak MB"],
        [
            [name, f"{ms[name]:.0f}", f"{ms[name] / ms['none']:.2f}", f"{peak_megabytes(step):.0f}"]
            for name, step in steps.items()
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--baseline", type=Path, help="another version of the layer")
    parser.add_argument("--only", choices=["alone", "eager", "compiled"], help="one part of three")
    arguments = parser.parse_args()

    attentions: dict[str, Attention] = {"SE": SqueezeAndExcitation, "SpectralGate": SpectralGate}
    if arguments.baseline:
        sys.path.append(str(arguments.baseline.parent))
        attentions["baseline"] = importlib.import_module(arguments.baseline.stem).SpectralGate
    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__}, {DEVICE}, {torch.get_num_threads()} threads, float32")
    if arguments.only in (None, "alone"):
        against_svd()
        at_the_stages(attentions)
    if arguments.only in (None, "eager"):
        in_training(attentions, compiled=False)
    if arguments.only in (None, "compiled"):
        in_training(attentions, compiled=True)


if __name__ == "__main__":
    main()
