"""The steps that measure one group of descriptors: on every map, and in each case of the sample."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from specgate.blindspots.responses import Responder
from specgate.blindspots.values import Measurer
from specgate.pipeline.auditing.loading import Files, cases_of, group_of
from specgate.sources.collection import Collection


def values(maps: list[Path], descriptors: Mapping[str, Any], files: Files = None) -> Measurer:
    return Measurer(Collection(maps), [group_of(descriptors, files)])


def responses(
    maps: list[Path],
    descriptors: Mapping[str, Any],
    transformations: Mapping[str, Any],
    files: Files = None,
) -> Responder:
    """Hue and saturation are tried in case some other job's descriptor takes colour."""
    sample = Collection(maps)
    return Responder(
        sample, [group_of(descriptors, files)], cases_of(transformations, files, sample)
    )
