"""Collect a study's maps from images alone.

This stands apart from the readers of arrays, so that an edit to those decodes no image again.
"""

from collections.abc import Mapping
from pathlib import Path

from specgate.sources.collection import CollectionWriter
from specgate.sources.cutting import in_patches
from specgate.sources.images import image_batches


def from_images(maps: CollectionWriter, files: Mapping[str, Path], patch: int | None) -> None:
    for batch in in_patches(image_batches(files, maps.notes), patch, maps.notes):
        maps.add(batch)
