"""A page-wide sheet of small pictures."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specgate.report.style import PAGE_WIDTH


def sheet(width: float, height: float) -> tuple[Figure, Axes]:
    """In units of a picture's side, with y downward. Fifty axes would take seconds to lay out."""
    figure = Figure((PAGE_WIDTH, PAGE_WIDTH * height / width))
    axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
    axes.set(xlim=(-0.02, width), ylim=(height, 0))  # which also stops imshow from moving them
    return figure, axes
