"""`specgate.features` against a bare batched forward pass with hooks, and a stream's memory."""

import resource
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import timm
import torch
from timing import best_seconds, print_table

import specgate
from specgate.networks import load

TARGET = 1.2
# Each ends with its last block, so that stopping there saves nothing.
MODELS = {
    "resnet18": ["layer1", "layer2", "layer3", "layer4"],
    "vit_tiny_patch16_224": ["blocks.2", "blocks.5", "blocks.8", "blocks.11"],
}
COUNTS = (32, 128)
BARE_BATCHES = (8, 32)


def bare(
    model: torch.nn.Module, images: torch.Tensor, layers: Sequence[str], batch_size: int
) -> dict[str, Any]:
    kept: dict[str, list[torch.Tensor]] = {name: [] for name in layers}

    def keep(name: str, module: torch.nn.Module, arguments: Any, output: torch.Tensor) -> None:
        kept[name].append(output)

    hooks = [model.get_submodule(name).register_forward_hook(partial(keep, name)) for name in kept]
    with torch.inference_mode():
        for batch in images.split(batch_size):
            model(batch)
    for hook in hooks:
        hook.remove()
    return {name: torch.cat(parts).numpy() for name, parts in kept.items()}


def timed(name: str, count: int) -> list[object]:
    model, layers = timm.create_model(name).eval(), MODELS[name]
    images = torch.randn(count, 3, 224, 224)
    rivals = {str(size): partial(bare, model, images, layers, size) for size in BARE_BATCHES}
    rivals["ours"] = partial(specgate.features, model, images, layers)
    seconds = best_seconds(rivals, rounds=3)
    ours = seconds.pop("ours")
    times = [f"{each:.2f}" for each in (ours, *seconds.values())]
    return [name, count, *times, f"{ours / min(seconds.values()):.2f}"]


def peak_megabytes_after(count: int) -> int:
    network = load(timm.create_model("resnet18"))
    rng = np.random.default_rng(0)
    images = (rng.integers(0, 256, (256, 256, 3), np.uint8) for _ in range(count))
    for _ in network.stream(images, ["layer1"]):
        pass
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak // (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    torch.manual_seed(0)
    print(f"PyTorch {torch.__version__}, CPU, {torch.get_num_threads()} threads, 224×224")
    print_table(  # first, since a process's peak never falls
        "Streaming ResNet-18's layer1, which is 0.8 MB an image",
        ["images", "peak memory (MB)"],
        ([count, peak_megabytes_after(count)] for count in (50, 500)),
    )
    print_table(
        f"Four layers' maps, with their check, against the faster bare pass (target: {TARGET})",
        ["model", "images", "features (s)", *(f"bare, by {n} (s)" for n in BARE_BATCHES), "ratio"],
        (timed(name, count) for name in MODELS for count in COUNTS),
    )


if __name__ == "__main__":
    main()
