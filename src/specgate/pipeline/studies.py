"""What a study's rules need to know of its settings and of the user's files."""

import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from specgate.errors import UserError
from specgate.provenance.fingerprint import SOURCE_ROOT, fingerprint, locate
from specgate.settings import Settings
from specgate.settings.studies import Study
from specgate.sources.listing import Listing, list_sources

BUILT_IN_PANEL = "built-in"  # no function can have this name
PLACE_COLUMNS = ("source", "layer", "item", "channel", "top", "left", "height", "width", "status")
MODEL_SUFFIXES = (".json", ".safetensors", ".bin", ".pth", ".pt")
MODEL_LABEL = ":model/"


class Needs(NamedTuple):
    """Arguments of the planner's `step`."""

    settings: dict[str, Any]
    files: dict[str, Path]
    options: dict[str, Any]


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
    def panels(self) -> dict[str, str]:
        """The descriptors that are measured in one job: all built-in ones, or one of the user's."""
        panels = {BUILT_IN_PANEL: ""}
        for descriptor in self.study.custom:
            name = descriptor.rpartition(":")[2]
            while name.lower() in map(str.lower, [*PLACE_COLUMNS, *self.study.built_in, *panels]):
                name = f"my_{name}"
            panels[name] = descriptor
        return panels

    @cached_property
    def collecting(self) -> Needs:
        study = self.study
        if study.collection:
            return Needs({"patch": study.patch}, {}, {})
        if study.model:
            return self._network(study.model)
        settings = {"arrays": self.listing.arrays, "layout": study.layout, "patch": study.patch}
        return Needs(settings, self.listing.files, {})

    @property
    def sampling(self) -> dict[str, Any]:
        return {"size": self.study.sample, "crop": self.study.crop, "seed": self.study.seed}

    def measuring(self, panel: str) -> Needs:
        if panel == BUILT_IN_PANEL:
            return Needs({"names": self.study.built_in}, {}, {})
        where, _, function = self.panels[panel].rpartition(":")
        root, module = self._file(where) if where.endswith(".py") else self._module(where)
        roots = (root, SOURCE_ROOT) if root else (SOURCE_ROOT,)
        try:
            code, libraries = fingerprint([module], roots)
        except SyntaxError as error:
            raise UserError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
        files = {}
        for name in sorted(code, key=lambda name: name != module):
            path = locate(name, roots) or Path(name)
            depth = name.count(".") + 1 + (path.name == "__init__.py")
            files["/".join(path.parts[-depth:])] = path
        settings = {"name": panel, "function": function}
        settings["module"] = f"{module}.py" if where.endswith(".py") else module
        return Needs(settings, files, {"libraries": libraries})

    def _file(self, where: str) -> tuple[Path, str]:
        path = self.settings.locate(where)
        if not path.is_file():
            raise UserError(f"the descriptor's file {where!r} does not exist")
        if locate(path.stem, (path.parent,)) != path:
            raise UserError(f"rename {where!r}: a dot, or a package of its name, hides it")
        return path.parent, path.stem

    def _module(self, module: str) -> tuple[Path | None, str]:
        """The folder that it is imported from, or None for a library, which counts by version."""
        if locate(module, (here := self.settings.locate("."),)):
            return here, module
        package = module.partition(".")[0]
        if (found := find_spec(package)) is None:
            raise UserError(f"there is no module {package}; for a file, write FILE.py:FUNCTION")
        folders = found.submodule_search_locations
        path = Path(next(iter(folders)) if folders else found.origin or "")
        installed = {"site-packages", "dist-packages"} & set(path.parts)
        return None if installed or package in sys.stdlib_module_names else path.parent, module

    def _network(self, model: str) -> Needs:
        if missing := [name for name in ("torch", "timm", "transformers") if not find_spec(name)]:
            raise UserError(
                f"a model needs {missing[0]}; install the networks extra, as with "
                "pip install '.[networks]' in specgate's folder"
            )
        if self.listing.arrays:
            raise UserError(f"a model takes images, and {self.listing.arrays[0][0]!r} is an array")
        files, config = dict(self.listing.files), None
        if (folder := self.settings.locate(model)).is_dir():
            own = [path for path in sorted(folder.iterdir()) if path.suffix in MODEL_SUFFIXES]
            files |= {MODEL_LABEL + path.name: path for path in own}
            if (config := f"{MODEL_LABEL}config.json") not in files:
                raise UserError(f"the model's folder {model!r} has no config.json")
            model = folder.resolve().name
        settings = {"model": model, "config": config, "layers": self.study.layers}
        return Needs(settings, files, {})


def plan_studies(settings: Settings) -> dict[str, StudyPlan]:
    return {name: StudyPlan(study, settings) for name, study in settings.studies.items()}
