"""The second question of a network: how far do descriptors move when its *input* is transformed?"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from specgate.aliases import Floats, Maps
from specgate.blindspots.cases import Cases, Original, differs
from specgate.blindspots.observations import Rows, as_dataset, joined
from specgate.descriptors.group import Group
from specgate.errors import UserError
from specgate.sources.batch import Batch
from specgate.sources.index import Status, status_of
from specgate.sources.indexed import IndexedMaps
from specgate.usercode import describe_error

if TYPE_CHECKING:
    from specgate.networks.network import Network

LARGEST_SIDE = 1024
VARIABLES = {
    "layer": ((), "position in layer_name"),
    "channel": ((), "channel"),
    "value": (("descriptor",), "the descriptor's value with the input as it is"),
    "between": (("descriptor",), "its distance from another channel of the same layer"),
    "change": (("transformation", "descriptor"), "its largest change at any strength"),
    "turned_flat": (("transformation",), "whether the map turned flat at some strength"),
    "failure": ((), "why some cases of this image could not be run; on its first row"),
}


class Layers:
    """Some layers of a network. Images go in one at a time, so that no bit depends on the others.

    With no `names`, they are its main blocks on `example`. With `as_tensors`, an image is an input
    that has been through the preprocessing already.
    """

    def __init__(
        self,
        network: "Network",
        names: Sequence[str] | str | None,
        example: Maps | None = None,
        as_tensors: bool = False,
    ) -> None:
        self.network, self._as_tensors = network, as_tensors
        if names is None:
            names = network.main_blocks(None if example is None else self._input(example))
        self.names = [names] if isinstance(names, str) else list(dict.fromkeys(names))

    def of(self, image: Maps, transformed: bool = False) -> dict[str, Maps]:
        """(channel, y, x) for each layer, from an image (y, x, colour)."""
        maps = self.network.features([self._input(image)], self.names, transformed=transformed)
        return {name: maps[name][0] for name in self.names}

    def batches(self, images: Iterable[Batch]) -> Iterator[Batch]:
        for image in images:
            # A band of a TIFF is an image of its own here, and `channel` will be the layer's.
            labels = dict(image.labels)
            band = f", band {labels.pop('channel')}" if "channel" in labels else ""
            for name, maps in self.of(image.values[0]).items():
                channels = {"channel": np.arange(len(maps))}
                yield Batch(maps, image.source + band, name, labels | channels)

    def noted_batches(self, images: Iterable[Batch], notes: list[str]) -> Iterator[Batch]:
        """`batches`, after which `notes` gains what the network has to say of them."""
        yield from self.batches(images)
        notes += [*self.network.notes, *self.network.warnings]

    def _input(self, image: Maps) -> Any:
        import torch

        return torch.tensor(np.moveaxis(image, 2, 0).copy()) if self._as_tensors else image


def some_images(
    sources: Sequence[str], read: Callable[[str], Iterable[Batch]], count: int, seed: int
) -> Iterator[Batch]:
    """Up to `count` images from evenly spaced sources, as floats with white at 1."""
    from specgate.networks.preprocessing import as_float

    spaced = np.unique(np.linspace(0, len(sources) - 1, count).round().astype(int))
    each = -(-count // len(spaced))
    images = (image for i in spaced for image in islice(read(sources[i]), each))
    for number, image in enumerate(islice(images, count)):
        own_seed = int(np.random.default_rng([seed, number]).integers(2**31))
        pixels = _shrunk(as_float(image.values[0]))[None]
        yield image._replace(values=pixels, labels={**image.labels, "seed": own_seed})


class InputResponder:
    """The stage that transforms each of a few images, and runs the network on every case."""

    doing, unit = "transforming the input", "image"

    def __init__(
        self, images: IndexedMaps, layers: Layers, groups: Sequence[Group], cases: Cases
    ) -> None:
        self.maps, self.layers, self.groups, self.cases = images, layers, groups, cases
        self.batches = np.flatnonzero(images.index["status"].values == Status.USABLE).tolist()

    def read(self, batch: int) -> Maps:
        return self.maps.stored(batch)

    def __call__(self, batch: int, stored: Maps) -> list[Rows]:
        """For each group, a row for each channel of each layer, on one image."""
        seed = int(self.maps.index["seed"].values[batch])
        original = Original(stored, seed, color=stored.shape[3] == 3)
        image = np.atleast_3d(original.map)
        magnitude = float(abs(image).max())
        kinds = list(self.cases.transformations)
        layers = {
            name: _LayerChanges(maps, self.groups, len(kinds))
            for name, maps in self.layers.of(image, transformed=True).items()
        }
        problems: dict[str, str] = {}
        for case in range(1, len(self.cases)):
            changed, problem = self.cases.apply(case, original)
            kind = self.cases[case].transformation
            if changed is None:
                problems.setdefault(kind, problem)
            elif differs(changed := np.atleast_3d(changed), image, magnitude):
                try:
                    after = self.layers.of(changed, transformed=True)
                except (UserError, RuntimeError, AssertionError, ValueError) as error:
                    problems.setdefault(kind, f"the model raised {describe_error(error)}")
                    continue
                for name, maps in after.items():
                    layers[name].add(kinds.index(kind), maps)
        failure = "\n".join(f"{kind}: {problem}" for kind, problem in problems.items())
        return [self._rows(batch, number, layers, failure) for number in range(len(self.groups))]

    def dataset(self, rows: Rows, number: int) -> xr.Dataset:
        kinds = list(self.cases.transformations)
        return as_dataset(
            "Descriptors' responses to transformations of a network's input",
            rows,
            VARIABLES,
            descriptor=("descriptor", self.groups[number].names, {"long_name": "descriptor"}),
            transformation=("transformation", kinds, {"long_name": "transformation"}),
            layer_name=("layers", self.layers.names, {"long_name": "layer"}),
        )

    def _rows(
        self, position: int, number: int, layers: dict[str, "_LayerChanges"], failure: str
    ) -> Rows:
        parts = []
        for layer, changes in enumerate(layers.values()):
            rows = changes.rows(number)
            parts.append(rows | {"layer": np.full(len(rows["channel"]), layer)})
        rows = joined(parts)
        count = len(rows["channel"])
        rows["map"] = position * count + np.arange(count)
        rows["failure"] = np.array([failure] + [""] * (count - 1), object)
        return rows


class _LayerChanges:
    """How far the channels of one layer move, for one image. A flat channel has no say."""

    def __init__(self, maps: Maps, groups: Sequence[Group], kinds: int) -> None:
        self._count, self._groups = len(maps), groups
        self._usable = np.flatnonzero(status_of(maps) == Status.USABLE)
        self._maps = maps[self._usable].astype(np.float64)
        self._before = [group(self._maps) for group in groups]
        self._changes = [np.full((len(maps), kinds, len(g.names)), np.nan) for g in groups]
        self._flat = np.zeros((len(maps), kinds), bool)

    def add(self, kind: int, maps: Maps) -> None:
        status = status_of(maps)[self._usable]
        self._flat[self._usable, kind] |= status == Status.FLAT
        kept = np.flatnonzero(status != Status.NOT_FINITE)
        channels = self._usable[kept]
        after = maps[channels].astype(np.float64)
        for group, before, changes in zip(self._groups, self._before, self._changes, strict=True):
            change = group.changes(before.take(kept.tolist()), group(after, self._maps[kept]))
            changes[channels, kind] = np.fmax(changes[channels, kind], change)

    def rows(self, number: int) -> Rows:
        group, before = self._groups[number], self._before[number]
        value, between = np.full((2, self._count, len(group.names)), np.nan)
        value[self._usable] = before.values
        if len(self._usable) > 1 and not _is_number(group, before.answers):
            others = np.roll(np.arange(len(self._usable)), len(self._usable) // 2)
            if group.reference:
                apart = group.changes(before, group(self._maps[others], self._maps))
            else:  # two maps lie √2 times as far apart as either does from the mean
                apart = group.changes(before, before.take(others.tolist())) / np.sqrt(2)
            between[self._usable] = apart
        return {
            "channel": np.arange(self._count),
            "value": value,
            "between": between,
            "change": self._changes[number],
            "turned_flat": self._flat,
        }


def _is_number(group: Group, answers: Sequence[Maps | None]) -> bool:
    plain = not (group.reference or group.own_distance)
    return plain and all(answer is None or answer.size == 1 for answer in answers)


def _shrunk(image: Maps) -> Floats:
    """By averaging blocks. Every case of a very large photograph would take seconds."""
    factor = -(-max(image.shape[:2]) // LARGEST_SIDE)
    height, width = (side // factor for side in image.shape[:2])
    if factor == 1 or min(height, width) < 2:
        return image
    blocks = image[: height * factor, : width * factor].reshape(height, factor, width, factor, -1)
    return blocks.mean(axis=(1, 3))
