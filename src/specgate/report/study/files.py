"""Write an audit's tables, summary and pictures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr
from numpy.typing import NDArray
from PIL import Image

from specgate.report.study import tables
from specgate.report.study.summary import summary

# The outputs of `write_findings`, and their names in an audit's folder.
NAMES = {
    "table": "maps.csv",
    "blind_spots": "blind_spots.csv",
    "layers": "layers.csv",
    "summary": "summary.txt",
    "pictures": "collisions",
}


def write_findings(
    paths: Mapping[str, Path],
    findings: xr.Dataset,
    pictures: Mapping[str, NDArray[Any]],
    index: xr.Dataset,
    values: Mapping[str, xr.Dataset],
) -> None:
    tables.write_values(paths["table"], index, values)
    tables.write(paths["blind_spots"], tables.blind_spots(findings))
    tables.write(paths["layers"], tables.layers(findings))
    paths["summary"].write_text(summary(findings) + "\n", "utf-8", "backslashreplace")
    paths["pictures"].mkdir(exist_ok=True)
    for name, picture in pictures.items():
        Image.fromarray(picture).save(paths["pictures"] / name, compress_level=1)
