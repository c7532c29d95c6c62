"""The descriptors and transformations that a job's settings name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from specgate.blindspots.cases import Cases, as_transformation, built_in_for
from specgate.descriptors.builtin import BuiltIn
from specgate.descriptors.custom import Custom
from specgate.descriptors.descriptor import as_descriptor
from specgate.descriptors.group import Group
from specgate.pipeline.auditing.labels import TRANSFORMATION, under, unprefixed
from specgate.sources.indexed import IndexedMaps
from specgate.usercode import load

Files = Mapping[str, Path] | None


def group_of(descriptors: Mapping[str, Any], files: Files) -> Group:
    if "built_in" in descriptors:
        return BuiltIn(descriptors["built_in"])
    descriptor = as_descriptor(descriptors["reference"], unprefixed(files or {}))
    return Custom(descriptors["name"], descriptor)


def cases_of(
    transformations: Mapping[str, Any], files: Files, maps: IndexedMaps, color: bool = True
) -> Cases:
    """With `color`, hue and saturation are among the defaults where `maps` have colour."""
    chosen = {name: as_transformation(name) for name in transformations["built_in"]}
    chosen = chosen or built_in_for(maps.index["colours"].values, color)
    for name, reference in transformations["own"]:
        own = load(reference, under(TRANSFORMATION.format(name), files or {}))
        chosen[name] = as_transformation(own, transformations["color"])
    return Cases(chosen)
