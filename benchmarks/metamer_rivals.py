"""The parts of benchmarks/metamers.py that race plenoptic. Both sides get one thread."""

import contextlib
import io
import resource
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import plenoptic
import timm
import torch
from metamer_photographs import pairs_of
from threadpoolctl import threadpool_limits
from timing import print_table
from torch import Tensor, nn

import specgate

GOAL = 1e-6
PATIENCE = 5  # plenoptic is stopped after this many times our time, and credited with it
# Adam is plenoptic's default. L-BFGS is as its texture examples set it, but never gives up.
OPTIMIZERS = {
    "L-BFGS": {
        "optimizer": torch.optim.LBFGS,
        "optimizer_kwargs": {
            "lr": 1,
            "max_iter": 10,
            "max_eval": 10,
            "history_size": 100,
            "line_search_fn": "strong_wolfe",
            "tolerance_grad": 0,
            "tolerance_change": 0,
        },
    },
    "Adam": {},
}


def gate(x: Tensor) -> Tensor:
    Z, n = x[0, 0] - x.mean(), min(x.shape[2:])
    q = (Z @ Z.T).square().sum() / Z.square().sum() ** 2
    return 0.5 + (n * q - 1) / (2 * (n - 1))


def laplacian_variance(x: Tensor) -> Tensor:
    around = x[..., 2:, 1:-1] + x[..., :-2, 1:-1] + x[..., 1:-1, 2:] + x[..., 1:-1, :-2]
    return (around - 4 * x[..., 1:-1, 1:-1]).var()


def six_numbers(x: Tensor) -> Tensor:
    standard = (x - x.mean()) / x.std()
    moments = [x.mean(), x.var(), standard.pow(3).mean(), standard.pow(4).mean()]
    return torch.stack([*moments, gate(x), laplacian_variance(x)])[None]


def small_network() -> nn.Module:
    torch.manual_seed(0)
    layers = [nn.Conv2d(1, 16, 5, 2), nn.GELU(), nn.Conv2d(16, 32, 3, 2), nn.GELU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1)).double().requires_grad_(False)


def band_energies(x: Tensor) -> Tensor:
    """Four scales by four orientations by four quadrants."""
    energies = []
    for _ in range(4):
        diagonals = x[..., 1:, 1:] - x[..., :-1, :-1], x[..., 1:, :-1] - x[..., :-1, 1:]
        for band in (x.diff(dim=2), x.diff(dim=3), *diagonals):
            energies.append(nn.functional.adaptive_avg_pool2d(band.square(), 2).sqrt())
        x = nn.functional.avg_pool2d(x, 2)
    return torch.cat(energies, 1)


class Run(NamedTuple):
    seconds: float
    error: float
    distance: float  # root mean square, from the start


class Finished(Exception):
    pass


class Watched(nn.Module):
    """A descriptor that keeps plenoptic's best image, and stops it at the goal or on time."""

    def __init__(self, function: Callable[[Tensor], Tensor], target: Tensor, start: Tensor) -> None:
        super().__init__()
        self.function, self.wanted = function, function(target)
        self.unit = (function(start) - self.wanted).norm()
        self.error, self.image, self.deadline = 1.0, start, None

    def forward(self, x: Tensor) -> Tensor:
        value = self.function(x)
        if self.deadline:
            if (error := float((value.detach() - self.wanted).norm() / self.unit)) < self.error:
                self.error, self.image = error, x.detach().clone()
            if error <= GOAL or time.process_time() > self.deadline:
                raise Finished
        return value.reshape(1, 1, -1)


def theirs(function: Callable, target: Tensor, start: Tensor, name: str, limit: float) -> Run:
    """Its checks of the model are not timed, and its range is a penalty, not a bound."""
    model = Watched(function, target, start).eval()
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        synthesis = plenoptic.Metamer(target, model)
        synthesis.setup(start, **OPTIMIZERS[name])
        began = time.process_time()
        model.deadline = began + limit
        with contextlib.suppress(Finished):
            synthesis.synthesize(10**6, stop_criterion=0)
    seconds = time.process_time() - began
    return Run(seconds, model.error, float((model.image - start).square().mean().sqrt()))


def ours(descriptor: object, target: np.ndarray, start: np.ndarray, **options: float) -> Run:
    """The whole call is timed: the checks, the slide toward the start, and the fresh call."""
    began = time.process_time()
    found = specgate.metamer(descriptor, target, start, **options)
    return Run(time.process_time() - began, found.error, found.distance)


def geometric_mean(values: list[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


@threadpool_limits.wrap(limits=1)
def gradients(size: int, count: int, only: list[str]) -> None:
    torch.set_num_threads(1)
    functions = {
        "gate": gate,
        "Laplacian variance": laplacian_variance,
        "six numbers": six_numbers,
        "32 pooled channels": small_network(),
        "64 band energies": band_energies,
    }
    pairs, all_speedups = pairs_of(size, count), []

    def row(name: str) -> list[str]:
        descriptor = specgate.Descriptor(functions[name], torch=True)
        exact, seconds, speedups, distances = 0, [], [], []
        for target, start in pairs:
            exact += ours(descriptor, target, start).error <= 1e-9
            our = ours(descriptor, target, start, tolerance=GOAL)
            tensors = [torch.from_numpy(each)[None, None] for each in (target, start)]
            better = Run(PATIENCE * our.seconds, 1.0, np.nan)
            for optimizer in OPTIMIZERS:
                run = theirs(functions[name], *tensors, optimizer, better.seconds)
                if run.error <= GOAL and (better.error > GOAL or run.seconds < better.seconds):
                    better = run
            seconds.append(our.seconds)
            speedups.append(better.seconds / our.seconds if our.error <= GOAL else 1 / PATIENCE)
            if better.error <= GOAL:
                distances.append(our.distance / better.distance)
        all_speedups.extend(speedups)
        return [
            name,
            str(exact),
            f"{1e3 * geometric_mean(seconds):.0f}",
            f"{'≥ ' * (len(distances) < len(pairs))}{geometric_mean(speedups):.1f}×",
            str(len(distances)),
            f"{np.median(distances):.2f} / {max(distances):.2f}" if distances else "",
        ]

    print_table(
        f"With PyTorch's gradients in float64, {len(pairs)} pairs of {size}×{size}",
        [
            "descriptor",
            "pairs within 1e-9",
            "ms to 1e-6",
            "faster than plenoptic",
            f"pairs that it finished in {PATIENCE}× our time",
            "our distance over its, median / most",
        ],
        (row(name) for name in functions if not only or name in only),
    )
    print(f"\nGeometric mean: at least {geometric_mean(all_speedups):.1f}× as fast (target: 3×)")


@threadpool_limits.wrap(limits=1)
def resnet(size: int, count: int, only: list[str], calls: int = 100) -> None:
    torch.set_num_threads(1)
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    colours = nn.BatchNorm2d(3, eps=0, affine=False)  # the network's own normalisation
    colours.running_mean = torch.tensor(network.pretrained_cfg["mean"])
    colours.running_var = torch.tensor(network.pretrained_cfg["std"]) ** 2
    model = nn.Sequential(colours, network).eval().requires_grad_(False)

    pairs = pairs_of(size, count, color=True)
    runs = {"specgate": [ours(model, target, start, max_calls=calls) for target, start in pairs]}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    tensors = torch.tensor(np.array(pairs), dtype=torch.float32).permute(0, 1, 4, 2, 3).contiguous()
    for name in OPTIMIZERS:
        runs[f"plenoptic, {name}"] = [
            theirs(model, target[None], start[None], name, our.seconds)
            for (target, start), our in zip(tensors, runs["specgate"], strict=True)
        ]
    least = np.argmin([[run.error for run in each] for each in runs.values()], axis=0)
    print_table(
        f"ResNet-18's pooled embedding, {len(pairs)} pairs of {size}×{size}, in the time of our "
        f"{calls} calls (our peak memory: {peak:.2f} GB)",
        ["", "median seconds", "median error", "median distance", "pairs where it erred least"],
        (
            [name, *(f"{value:.3g}" for value in np.median(each, axis=0)), np.sum(least == i)]
            for i, (name, each) in enumerate(runs.items())
        ),
    )
