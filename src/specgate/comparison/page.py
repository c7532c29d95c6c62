"""The page on one comparison of representations."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import xarray as xr
from PIL import Image, ImageOps

from specgate.comparison import words
from specgate.comparison.result import ComparisonResult, LayerPair, Stimulus
from specgate.numeric import Maps, white_at_one
from specgate.provenance.records import Record
from specgate.report.html import data_url, render
from specgate.sources.images import decode
from specgate.store import open_dataset
from specgate.wording import SCOPE

MOST_TASKS = 6  # pairs whose tasks are shown
TILE, GUTTER = 148, 6  # pixels


def write_page(
    root: Path,
    records: Mapping[str, Record],
    page: Path,
    name: str,
    figures: Mapping[str, Mapping[str, str]],
    files: Mapping[str, Path] | None = None,
) -> None:
    """`files` holds each side's pictures, in the roles x and y."""
    comparison = open_dataset(root / "comparisons" / name / "comparison.nc")
    found = ComparisonResult.of(comparison)
    shown = _pairs_to_show(found.pairs)
    strips = {
        (number, owner, end): _strip(comparison, files or {}, owner, stimuli)
        for number, pair in enumerate(shown)
        for owner in "xy"
        for end, stimuli in words.lacked_ends(pair, owner).items()
    }
    render(
        Path(__file__).with_suffix(".html"),
        page,
        root,
        records,
        name=name,
        figures=figures,
        found=found,
        shown=shown,
        strips=strips,
        words=words,
        scope=SCOPE,
    )


def _pairs_to_show(pairs: list[LayerPair]) -> list[LayerPair]:
    """Layers with the Y that they are most like, evenly from the first to the last."""
    best = [
        pair
        for pair in pairs
        if pair.best and (pair.distinguishable or pair.vacuous) and pair.y_from_x.share is not None
    ]
    places = np.linspace(0, len(best) - 1, min(len(best), MOST_TASKS)).round()
    return [best[int(place)] for place in places]


def _strip(
    comparison: xr.Dataset, files: Mapping[str, Path], owner: str, stimuli: list[Stimulus]
) -> str | None:
    """The stimuli's pictures in a row, as a data URL. None if they have no pictures."""
    side = next((side for side in (owner, "x", "y") if f"{side}_picture" in comparison), None)
    if side is None:
        return None
    strip = Image.new("RGB", (len(stimuli) * (TILE + GUTTER) - GUTTER, TILE), "white")
    for place, stimulus in enumerate(stimuli):
        file, label = (
            comparison[f"{side}_{key}"][stimulus.row].item() for key in ("picture", "label")
        )
        page = int(label.removeprefix(file).lstrip("#") or 0)
        strip.paste(
            _tile(decode(files[f"{side}/{file}"], file)[page]), (place * (TILE + GUTTER), 0)
        )
    content = io.BytesIO()
    strip.save(content, "JPEG", quality=85)
    return data_url(content.getvalue(), "jpeg")


def _tile(pixels: Maps) -> Image.Image:
    if pixels.dtype != np.uint8:
        pixels = (255 * white_at_one(pixels, np.float32).clip(0, 1)).round().astype(np.uint8)
    picture = Image.fromarray(
        np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    )
    return ImageOps.pad(picture.convert("RGB"), (TILE, TILE), color="white")
