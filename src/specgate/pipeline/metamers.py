"""From a metamer in the config to the arguments of its step."""

from pathlib import Path
from typing import Any, NamedTuple

from specgate.errors import UserError
from specgate.pipeline.usercode import plan_code
from specgate.settings import Settings
from specgate.settings.metamers import Metamer
from specgate.sources.formats.names import is_file, split_source


class Needs(NamedTuple):
    """Arguments of the planner's `step`. Neither label nor setting says where a file lies."""

    files: dict[str, Path]
    settings: dict[str, Any]
    options: dict[str, Any]


def metamer_needs(metamer: Metamer, settings: Settings) -> Needs:
    files, pictures, descriptors = {}, {}, []
    libraries: dict[str, str] = {}
    for role, source in metamer.pictures.items():
        path, array = picture_file(settings.locate(source), role)
        files[f"{role}/{path.name}"] = path
        pictures[role] = [f"{role}/{path.name}", array]
    for number, descriptor in enumerate(metamer.descriptors):
        if ":" in descriptor:
            descriptor, code, versions = plan_code(descriptor, settings)
            files |= {f"descriptor {number}/{label}": path for label, path in code.items()}
            libraries |= versions
        descriptors.append(descriptor)
    rest = metamer.model_dump(mode="json", exclude={"target", "start", "original", "descriptors"})
    return Needs(
        files, {"pictures": pictures, "descriptors": descriptors, **rest}, {"libraries": libraries}
    )


def picture_file(source: Path, role: str) -> tuple[Path, str | None]:
    """The file, and the name of the array in it if `source` is FILE:NAME."""
    path, array = split_source(source)
    if not is_file(path):
        raise UserError(f"the {role} {str(source)!r} is not a file")
    return path, array
