"""The page on one comparison of representations."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from PIL import Image, ImageOps

from specgate.aliases import Maps
from specgate.provenance.records import Record
from specgate.report import comparison_words as words
from specgate.report.comparison import as_json
from specgate.report.html import render
from specgate.sources.images import decode
from specgate.store import open_dataset

MOST_TASKS = 6  # pairs whose tasks are shown
TILE, GUTTER = 148, 6  # pixels


def write_page(
    root: Path,
    records: Mapping[str, Record],
    files: Mapping[str, Path],
    page: Path,
    name: str,
    figures: Mapping[str, Mapping[str, str]],
) -> None:
    """`files` holds the templates, and each side's pictures as `x/…` and `y/…`."""
    comparison = open_dataset(root / "comparisons" / name / "comparison.nc")
    found = as_json(comparison)
    sides = words.with_layer_names(found["pairs"])
    shown = _pairs_to_show(found["pairs"])
    strips = {
        (number, owner, end): _strip(comparison, files, owner, stimuli)
        for number, pair in enumerate(shown)
        for owner in "xy"
        for end, stimuli in words.lacked_ends(pair, owner).items()
    }
    render(
        "comparison.html",
        page,
        root,
        records,
        {label: path for label, path in files.items() if "/" not in label},
        name=name,
        figures=figures,
        found=found,
        sides=sides,
        shown=shown,
        strips=strips,
        meanings={score: comparison[score].long_name for score in found["pairs"][0]["shuffled"]},
        words=words,
    )


def _pairs_to_show(pairs: list[words.Pair]) -> list[words.Pair]:
    """Layers with the Y that they are most like, evenly from the first to the last."""
    best = [
        pair
        for pair in pairs
        if pair["best"]
        and (pair["distinguishable"] or pair["vacuous"])
        and pair["y_from_x"]["share"] is not None
    ]
    places = np.linspace(0, len(best) - 1, min(len(best), MOST_TASKS)).round()
    return [best[int(place)] for place in places]


def _strip(
    comparison: xr.Dataset, files: Mapping[str, Path], owner: str, stimuli: list[dict[str, Any]]
) -> str | None:
    """The stimuli's pictures in a row, as a data URL. None if they have no pictures."""
    side = next((side for side in (owner, "x", "y") if f"{side}_picture" in comparison), None)
    if side is None:
        return None
    strip = Image.new("RGB", (len(stimuli) * (TILE + GUTTER) - GUTTER, TILE), "white")
    for place, stimulus in enumerate(stimuli):
        file, label = (
            comparison[f"{side}_{key}"][stimulus["row"]].item() for key in ("picture", "label")
        )
        page = int(label.removeprefix(file).lstrip("#") or 0)
        strip.paste(
            _tile(decode(files[f"{side}/{file}"], file)[page]), (place * (TILE + GUTTER), 0)
        )
    content = io.BytesIO()
    strip.save(content, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"


def _tile(pixels: Maps) -> Image.Image:
    if pixels.dtype != np.uint8:
        white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
        pixels = (255 * np.clip(pixels.astype(np.float32) / white, 0, 1)).round().astype(np.uint8)
    picture = Image.fromarray(
        np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    )
    return ImageOps.pad(picture.convert("RGB"), (TILE, TILE), color="white")
