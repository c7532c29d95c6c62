"""What a study's rules need to know of its settings and of the user's files."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from specgate.errors import UserError
from specgate.networks import planning
from specgate.pipeline.auditing.labels import MODEL, TRANSFORMATION, WEIGHTS, prefixed
from specgate.pipeline.usercode import plan_code
from specgate.references import parse_reference
from specgate.settings import Settings
from specgate.settings.studies import PLACE_COLUMNS, TRANSFORMATIONS, Study
from specgate.sources.listing import Listing, list_sources

BUILT_IN_GROUP = "built-in"  # no function can have this name


class Needs(NamedTuple):
    """Arguments of the planner's `step`."""

    settings: dict[str, Any]
    files: dict[str, Path]
    libraries: dict[str, str]

    @property
    def options(self) -> dict[str, Any]:
        return {"libraries": self.libraries} if self.libraries else {}


def together(*parts: Needs, **settings: Any) -> Needs:
    joined = Needs({}, {}, {})
    for part in parts:
        joined.settings.update(part.settings)
        joined.files.update(part.files)
        joined.libraries.update(part.libraries)
    joined.settings.update(settings)
    return joined


@dataclass(frozen=True)
class StudyPlan:
    """It looks at the user's files only when asked, so a study that is no target costs nothing."""

    study: Study
    settings: Settings

    @cached_property
    def listing(self) -> Listing:
        sources = [self.settings.locate(source) for source in self.study.sources]
        return list_sources(sources, Path(self.settings.results_dir)) if sources else Listing()

    @cached_property
    def groups(self) -> dict[str, str]:
        """The descriptors that are measured in one job: all built-in ones, or one of the user's."""
        taken = [*PLACE_COLUMNS, *self.study.built_in]
        return {BUILT_IN_GROUP: ""} | _named(self.study.custom, taken)

    @cached_property
    def collecting(self) -> tuple[str, Needs]:
        """The step that gathers the maps of a study without a model, and its needs."""
        study, settings = self.study, {"patch": self.study.patch}
        if study.collection:
            return "specgate.sources.adopted:from_collection", Needs(settings, {}, {})
        if not self.listing.arrays:
            return "specgate.sources.image_study:from_images", Needs(
                settings, self.listing.files, {}
            )
        reading = {"arrays": self.listing.arrays, "layout": study.layout, "color": study.color}
        return "specgate.sources.study:from_files", Needs(
            settings | reading, self.listing.files, {}
        )

    @property
    def sampling(self) -> dict[str, Any]:
        return {"size": self.study.sample, "crop": self.study.crop, "seed": self.study.seed}

    def descriptors(self, group: str) -> Needs:
        if group == BUILT_IN_GROUP:
            return Needs({"descriptors": {"built_in": self.study.built_in}}, {}, {})
        code = plan_code(self.groups[group], self.settings)
        own = {"name": group, "reference": code.reference}
        return Needs({"descriptors": own}, code.files, code.libraries)

    @cached_property
    def transformations(self) -> Needs:
        given = self.study.transformations
        own, parts = {}, []
        for name, text in _named(
            [t for t in given if ":" in t], ["none", *TRANSFORMATIONS]
        ).items():
            code = plan_code(text, self.settings)
            own[name] = code.reference
            parts.append(
                Needs({}, prefixed(TRANSFORMATION.format(name), code.files), code.libraries)
            )
        built_in = [name for name in given if ":" not in name]
        # Pairs, since the order of a spec's keys is not kept.
        chosen = {"built_in": built_in, "own": list(own.items()), "color": self.study.color}
        return together(*parts, transformations=chosen)

    def is_thread_safe(self, group: str) -> bool:
        """A user's code need not be."""
        return group == BUILT_IN_GROUP and not any(":" in t for t in self.study.transformations)

    @cached_property
    def images(self) -> Needs:
        if self.listing.arrays:
            raise UserError(f"a model takes images, and {self.listing.arrays[0][0]!r} is an array")
        return Needs({}, self.listing.files, {})

    @cached_property
    def network(self) -> Needs:
        study, name = self.study, self.study.model or ""
        planning.require_libraries(name)
        files: dict[str, Path] = {}
        libraries: dict[str, str] = {}
        if (folder := self.settings.locate(name)).is_dir():
            name, files = folder.resolve().name, planning.folder_files(folder)
        elif planning.is_code(name):
            name, files, libraries = plan_code(name, self.settings)
        else:
            name = planning.pin_revision(name)
        files = prefixed(MODEL, files)
        if study.weights:
            if not (weights := self.settings.locate(study.weights)).is_file():
                raise UserError(f"the file of weights {study.weights!r} does not exist")
            files[WEIGHTS + weights.name] = weights
        model = {
            "name": name,
            "layers": study.layers,
            "layout": study.layout,
            "device": study.device,
        }
        return Needs({"model": model}, files, libraries)


def plan_studies(settings: Settings) -> dict[str, StudyPlan]:
    return {name: StudyPlan(study, settings) for name, study in settings.studies.items()}


def _named(references: Iterable[str], taken: list[str]) -> dict[str, str]:
    """Each by its function's name, with my_ in front if that is taken, in any case of letters."""
    named: dict[str, str] = {}
    for reference in references:
        name = parse_reference(reference).name
        while name.lower() in map(str.lower, [*taken, *named]):
            name = f"my_{name}"
        named[name] = reference
    return named
