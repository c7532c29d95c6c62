"""Figures for a notebook, drawn in our style without touching matplotlib's own state."""

import base64
from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from specgate.report.style import STYLE

DPI = 130


def drawn(draw: Callable[..., Figure], *arguments: Any, **options: Any) -> Figure:
    """The figure that `draw` returns. A notebook shows it, whether or not pyplot is in use."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | STYLE):
        figure = draw(*arguments, **options)
        figure.draw_without_rendering()  # ticks are made as late as this, and take the style then
    figure.__class__ = _Shown
    return figure


def as_png(figure: Figure) -> bytes:
    file = BytesIO()
    figure.savefig(file, format="png", dpi=DPI)
    return file.getvalue()


def as_data_url(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(as_png(figure)).decode()


class _Shown(Figure):
    def _repr_png_(self) -> bytes:
        return as_png(self)
