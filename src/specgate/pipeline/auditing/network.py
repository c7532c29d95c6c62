"""The steps of a study that run a network."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from specgate.blindspots.inputs import InputResponder, Layers, some_images
from specgate.networks.loading import load
from specgate.pipeline.auditing.labels import MODEL, WEIGHTS, under, unprefixed
from specgate.pipeline.auditing.loading import Files, cases_of, group_of
from specgate.sources.batch import Batch
from specgate.sources.collection import Collection, CollectionWriter
from specgate.sources.images import image_batches


def layer_maps(maps: CollectionWriter, files: Mapping[str, Path], model: Mapping[str, Any]) -> None:
    layers = _layers(model, files)
    for batch in layers.noted_batches(image_batches(unprefixed(files), maps.notes), maps.notes):
        maps.add(batch)
    maps.attrs["weights_sha256"] = layers.network.weights_sha256


def input_images(
    images: CollectionWriter, files: Mapping[str, Path], count: int, seed: int
) -> None:
    def read(label: str) -> list[Batch]:
        return list(image_batches({label: files[label]}, images.notes))

    for batch in some_images(sorted(files), read, count, seed):
        images.add(batch)


def input_responses(
    maps: list[Path],
    model: Mapping[str, Any],
    descriptors: Mapping[str, Any],
    transformations: Mapping[str, Any],
    files: Files = None,
) -> InputResponder:
    images, layers = Collection(maps), _layers(model, files or {})
    cases = cases_of(transformations, files, images)
    return InputResponder(images, layers, [group_of(descriptors, files)], cases)


def _layers(model: Mapping[str, Any], files: Mapping[str, Path]) -> Layers:
    torch.set_num_threads(1)  # so that no bit depends on the number of cores
    own = under(MODEL, files)
    network = load(
        own["config.json"].parent if "config.json" in own else model["name"],
        weights=next(iter(under(WEIGHTS, files).values()), None),
        layout=model["layout"],
        device=model["device"],
        files=own,
    )
    return Layers(network, model["layers"])
