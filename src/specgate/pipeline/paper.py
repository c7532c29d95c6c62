"""What the paper's rules hand to their steps, at the config's seeds or at a replicate's."""

from pathlib import Path
from typing import Any, NamedTuple

from specgate.errors import UserError
from specgate.pipeline.configuration import departures_from_the_paper, read_yaml
from specgate.pipeline.usercode import plan_code
from specgate.settings import Settings
from specgate.settings.changes import changes
from specgate.settings.generated import BUILT_IN
from specgate.settings.seeds import SEED_KEYS, overlap_warnings, replicate_seed

# Each experiment, with the collections that it runs on.
EXPERIMENTS = {
    "spectrum": ["generated"],
    "affine": ["generated", "patches"],
    "noise": ["generated"],
    "permutation": ["generated", "patches", "photos"],
    "near_constant": ["generated"],
    "derivative": ["generated"],
}


class Departures(NamedTuple):
    """How a config differs from the paper's."""

    keys: list[str]
    in_words: list[str]  # each with the paper's value and its own
    warnings: list[str]


class Generation(NamedTuple):
    """The arguments of `sources.generated.generate`."""

    settings: dict[str, Any]
    files: dict[str, Path]


def departures(settings: Settings, paper_file: Path) -> Departures:
    keys = departures_from_the_paper(settings, paper_file)
    if not keys:
        return Departures([], [], [])
    paper, config = read_yaml(paper_file), settings.model_dump(mode="json")
    in_words = [
        str(change)
        for change in changes(paper, config)
        if change.old is not None  # the paper's file holds only the keys that its numbers need
    ]
    return Departures(keys, in_words, list(overlap_warnings(config, paper)))


def experiment_arguments(settings: Settings, experiment: str, collection: str) -> dict[str, Any]:
    """Those of one experiment on one collection."""
    if experiment == "permutation":
        own = settings.permutation.on(collection)
    else:
        own = dict(getattr(settings, experiment, {}))
    return own | {"centering": settings.centering}


def generation(settings: Settings) -> Generation:
    """A family of one's own brings its file, the files that it imports, and its libraries."""
    families: list[str] = []
    libraries: dict[str, str] = {}
    files: dict[str, Path] = {}
    for family in settings.generated.families:
        if family not in BUILT_IN:
            family, code, used = plan_code(family, settings)
            for label, path in code.items():
                if files.setdefault(label, path).resolve() != path.resolve():
                    raise UserError(f"generated.families: rename {files[label]} or {path}")
            libraries |= used
        if family in families:
            raise UserError(f"generated.families: {family} is given twice")
        families.append(family)
    planned = settings.generated.model_dump() | {"families": families}
    return Generation(planned | ({"libraries": libraries} if libraries else {}), files)


def own_photos(settings: Settings) -> dict[str, Path]:
    """The user's photographs, each under the path that the config gives."""
    for name, path in settings.photos.own.items():
        if not settings.locate(path).is_file():
            raise UserError(f"config: photos.images.{name}.path: the file {path!r} does not exist")
    return {path: settings.locate(path) for path in settings.photos.own.values()}


def replicate_settings(settings: Settings, number: int) -> dict[str, Any]:
    """The settings of `experiments.replicate.run`: the config's, but for every seed."""
    for key in SEED_KEYS:
        name, field = key.split(".")
        section = getattr(settings, name)
        seed = replicate_seed(key, getattr(section, field), number)
        settings = settings.model_copy(update={name: section.model_copy(update={field: seed})})
    return {
        "generated": generation(settings).settings,
        "experiments": {
            f"{collection}/{experiment}": experiment_arguments(settings, experiment, collection)
            for experiment, collections in EXPERIMENTS.items()
            for collection in collections
        },
    }
