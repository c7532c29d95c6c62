"""Obtain the photographs that ship with specgate."""

import shutil
from collections.abc import Mapping
from pathlib import Path


def copy_bundled(files: Mapping[str, Path], originals: list[Path]) -> None:
    for original in originals:
        shutil.copyfile(files[original.name], original)
