"""The step that constructs a study's metamers for one group of descriptors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from specgate.blindspots.metamers import MetamerMaker
from specgate.pipeline.auditing.loading import Files, group_of
from specgate.sources.collection import Collection


def run(
    maps: list[Path], descriptors: Mapping[str, Any], seed: int, files: Files = None
) -> MetamerMaker:
    return MetamerMaker(Collection(maps), [group_of(descriptors, files)], seed)
