"""A grid of labelled cells, sized in inches so that no label is cut off at any number of rows."""

from collections.abc import Mapping, Sequence
from math import cos, radians, sin
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path

from specgate.report.study.words import effect
from specgate.report.style import INK, PAGE_WIDTH

ROW, NARROWEST, WIDEST, MARGIN, LEGEND = 0.25, 0.33, 0.6, 0.14, 0.3  # inches
SLANT = 55  # degrees
LABEL_SIZE = 8


class Tile(NamedTuple):
    text: str
    fill: Any
    ink: str = INK


def effect_tile(value: float) -> Tile:
    """Pale at an effect of 0.01, and strong at 10."""
    if np.isnan(value):
        return Tile("–", "0.96", "0.4")
    decades = np.log10(np.clip(value, 0.01, 10))
    return Tile(effect(value), colormaps["Oranges"](0.04 + 0.17 * (decades + 2)))


def grid(
    rows: Sequence[str],
    columns: Sequence[str],
    tiles: Sequence[Sequence[Tile]],
    legend: Mapping[str, Any] | None = None,
    breaks: Sequence[int] = (),
) -> Figure:
    """`legend` has a colour for each of its texts. A line is drawn above each row in `breaks`."""
    lengths = [_inches(label) for label in columns]
    left = max(map(_inches, rows)) + MARGIN
    top = max(lengths) * sin(radians(SLANT)) + 1.5 * MARGIN
    cell = float(np.clip((PAGE_WIDTH - left - 0.5) / len(columns), NARROWEST, WIDEST))
    reach = [(k + 0.5) * cell + n * cos(radians(SLANT)) for k, n in enumerate(lengths)]
    width = max(PAGE_WIDTH, left + max(*reach, cell * len(columns)) + MARGIN)
    bottom = LEGEND if legend else MARGIN / 2
    height = top + ROW * len(rows) + bottom

    figure = Figure((width, height))
    box = (left / width, bottom / height, cell * len(columns) / width, ROW * len(rows) / height)
    axes = figure.add_axes(box, frameon=False)
    edges = (np.arange(count + 1) - 0.5 for count in (len(columns), len(rows)))
    fills = np.array([[to_rgba(tile.fill) for tile in row] for row in tiles])
    axes.pcolormesh(*edges, fills, edgecolor="white", linewidth=1)
    for y, row in enumerate(tiles):
        for x, tile in enumerate(row):
            axes.text(x, y, tile.text, c=tile.ink, size=6.5, ha="center", va="center")
    for y in breaks:
        axes.axhline(y - 0.5, color=INK, linewidth=0.6)
    axes.invert_yaxis()
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(columns)), columns, rotation=SLANT, ha="left", va="center")
    for label in axes.get_xticklabels():
        label.set(rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), rows)
    axes.tick_params(length=0, pad=5, labelsize=LABEL_SIZE)
    if legend:
        keys = [Patch(color=colour, label=text) for text, colour in legend.items()]
        figure.legend(handles=keys, loc="lower left", ncols=len(keys), fontsize=7, handlelength=1)
    return figure


def _inches(label: str) -> float:
    font = FontProperties(size=LABEL_SIZE)
    return 1.04 * text_to_path.get_text_width_height_descent(label, font, ismath=False)[0] / 72
