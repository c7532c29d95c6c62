"""The step that draws a study's sample."""

from pathlib import Path

from specgate.sources.collection import Collection, CollectionWriter
from specgate.sources.sample import draw


def run(maps: list[Path], sample: CollectionWriter, size: int | None, crop: int, seed: int) -> None:
    for batch in draw(Collection(maps), sample.notes, size, crop, seed):
        sample.add(batch)
