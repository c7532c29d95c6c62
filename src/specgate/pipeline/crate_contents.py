"""What the crate needs, to hold a copy of the workflow that can be run."""

import os
from pathlib import Path
from typing import Any

from specgate.settings import Settings

# Not all of resources/, where users keep their data.
FOLDERS = ["profiles", "resources/paper", "resources/photos", "workflow"]


def workflow_files(home: Path) -> dict[str, Path]:
    """By their paths from `home`. Editors' and Python's droppings are left out."""
    paths = [path for folder in FOLDERS for path in (home / folder).rglob("*")]
    named = {path.relative_to(home).as_posix(): path for path in [home / "Snakefile", *paths]}
    return {
        name: path
        for name, path in sorted(named.items())
        if path.is_file() and not any(sign in name for sign in ("/.", "__pycache__", "~", "#", "{"))
    }


def crate_config(settings: Settings) -> dict[str, Any]:
    """The config for a run inside crate/: it finds the same sources, and has its own results."""
    base = settings.locate(".")
    if not base.is_absolute():
        base = Path(os.path.relpath(base.resolve(), Path(settings.results_dir, "crate").resolve()))
    return settings.model_dump(mode="json") | {"results_dir": "results", "base_dir": str(base)}
