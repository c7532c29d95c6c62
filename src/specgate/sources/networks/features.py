"""Collect a study's maps from a network that is run on its images."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from specgate.sources.collection import Batch, CollectionWriter
from specgate.sources.images import image_batches
from specgate.sources.networks.layers import check_layers, layer_maps
from specgate.sources.networks.models import load

# Gains and offsets of the input image, whose white is 1. The first leaves it as it is.
LIGHTINGS = [(1, 0), (0.5, 0), (1, 0.25), (0.5, 0.25), (1.5, -0.25)]
RELIT_IMAGES = 16
RELIT_CHANNELS = 32


def from_network(
    maps: CollectionWriter,
    relit: CollectionWriter,
    files: Mapping[str, Path],
    model: str,
    config: str | None,
    layers: list[str],
) -> None:
    """`maps` gets every channel. `relit` gets some, each in all the `LIGHTINGS` one after another.

    For a model in a folder, `config` is the label of its config.json. The rest of the folder is
    labelled alike, and all other files are images.
    """
    # One thread and one image at a time, so that no bit depends on the cores or on other images.
    torch.set_num_threads(1)
    network = load(model, files[config].parent if config else None)
    check_layers(network.module, network.prepare(np.zeros((224, 224, 3), np.uint8)), layers)
    own = config.removesuffix("config.json") if config else ()
    images = {label: path for label, path in files.items() if not label.startswith(own)}
    stride, done = -(-len(images) // RELIT_IMAGES), 0
    for number, image in enumerate(image_batches(images, maps.notes)):
        inputs = network.prepare(image.values[0])
        runs = [layer_maps(network.module, inputs, layers)]
        if len(runs[0]) < len(layers):  # on an image of another shape than the one tried
            check_layers(network.module, inputs, layers)
        if number % stride == 0 and done < RELIT_IMAGES:
            done += 1
            changed = (network.relit(inputs, *lighting) for lighting in LIGHTINGS[1:])
            runs += [layer_maps(network.module, each, layers) for each in changed]
        for layer in layers:
            channels = np.arange(len(runs[0][layer]))
            labels = {**image.labels, "channel": channels}
            maps.add(Batch(runs[0][layer], image.source, layer, labels))
            if runs[1:]:
                some = channels[:: -(-len(channels) // RELIT_CHANNELS)]
                values = np.stack([run[layer][some] for run in runs], axis=1)
                labels = {**image.labels, "channel": some.repeat(len(runs))}
                relit.add(Batch(np.concatenate(values), image.source, layer, labels))
    relit.attrs["lightings"] = json.dumps(LIGHTINGS)
    relit.notes.append(
        f"This covers {done} of the images and up to {RELIT_CHANNELS} channels of each layer, "
        "evenly spaced."
    )
    maps.attrs["weights_sha256"] = digest = _weights_hash(network.module)
    maps.notes.append(f"The maps are from the model {model} (weights' SHA-256 {digest[:12]}…).")


def _weights_hash(module: torch.nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in module.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()
