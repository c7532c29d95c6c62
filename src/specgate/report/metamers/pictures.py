"""A metamer between its target and its start, and a pair that separates two descriptors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from specgate.aliases import Floats
from specgate.report.labels import shortened
from specgate.report.style import PAGE_WIDTH, new_figure

MOST_LINES = 6


def draw_metamer(
    target: Floats,
    start: Floats,
    image: Floats,
    matches: Mapping[str, Sequence[Any]],
    bounds: tuple[float, float],
) -> Figure:
    """Each of `matches` is a value, the target's, the start's, and the error."""
    captions: list[list[str]] = [[], [], []]
    names = shortened(matches, 14)
    for name, (value, wanted, at_start, error) in zip(names, matches.values(), strict=True):
        if np.ndim(value):
            texts = [f"{np.size(value):,} numbers", "error 1", f"error {error:.1e}"]
            texts[1] = "error 0" if np.array_equal(wanted, at_start) else texts[1]
        else:
            texts = [f"{each:.7g}" for each in (wanted, at_start, value)]
        for caption, text in zip(captions, texts, strict=True):
            caption.append(f"{name}: {text}")
    if len(matches) > MOST_LINES:
        more = f"and {len(matches) - MOST_LINES + 1} more"
        captions = [[*caption[: MOST_LINES - 1], more] for caption in captions]

    pictures = target, start, image
    height = (PAGE_WIDTH - 0.8) / 4 * _aspect(pictures)
    figure = new_figure(height + 0.4 + 0.14 * len(captions[0]))
    *row, last = figure.subplots(1, 4)
    titles, scale = ("Target", "Start", "Metamer"), grey_scale(pictures, bounds)
    for axes, picture, title, caption in zip(row, pictures, titles, captions, strict=True):
        show(axes, picture, scale, title, "\n".join(caption))
    show_change(last, image - start, "Metamer − start")
    return figure


def draw_separation(
    images: Sequence[Floats],
    values: Sequence[float],
    held: str,
    moved: str,
    bounds: tuple[float, float],
) -> Figure:
    """`images` and `values` are the lowest, the given and the highest."""
    figure = new_figure(2 * (PAGE_WIDTH - 0.7) / 3 * _aspect(images) + 1.2)
    top, bottom = figure.subplots(2, 3)
    held, moved = shortened([held, moved], 30)
    scale = grey_scale(images, bounds)
    for axes, image, title, value in zip(
        top, images, ("Lowest", "Given", "Highest"), values, strict=True
    ):
        show(axes, image, scale, title, f"{moved}: {value:.5g}")
    show_change(bottom[0], images[0] - images[1], "Lowest − given")
    show_change(bottom[2], images[2] - images[1], "Highest − given")
    bottom[1].set_axis_off()
    bottom[1].text(0.5, 0.5, f"held fixed:\n{held}", ha="center", va="center")
    return figure


def grey_scale(pictures: Sequence[Floats], bounds: tuple[float, float]) -> tuple[float, float]:
    """Black and white: the bounds, or the pictures' own range where a bound is missing."""
    low = bounds[0] if np.isfinite(bounds[0]) else min(each.min() for each in pictures)
    high = bounds[1] if np.isfinite(bounds[1]) else max(each.max() for each in pictures)
    return low, high if high > low else low + 1


def show(axes: Axes, picture: Floats, scale: tuple[float, float], title: str, caption: str) -> None:
    levels = np.clip((picture - scale[0]) / (scale[1] - scale[0]), 0, 1)
    axes.imshow(levels, cmap="gray", vmin=0, vmax=1, interpolation="auto")
    _bare(axes, title, caption)


def show_change(axes: Axes, change: Floats, title: str) -> None:
    """In colour, each pixel shows the channel that changed most."""
    caption = f"rms {np.sqrt(np.mean(change**2)):.2g}"
    if change.ndim == 3:
        change = np.take_along_axis(change, abs(change).argmax(2, keepdims=True), 2)[..., 0]
    most = np.quantile(abs(change), 0.999) or abs(change).max() or 1
    shown = axes.imshow(change, cmap="RdBu_r", vmin=-most, vmax=most, interpolation="auto")
    axes.figure.colorbar(shown, cax=axes.inset_axes((1.03, 0, 0.04, 1)))
    _bare(axes, title, caption)


def _bare(axes: Axes, title: str, caption: str) -> None:
    axes.set(title=title, xticks=[], yticks=[], frame_on=False)
    axes.set_xlabel(caption, loc="left", fontsize=7.5)


def _aspect(pictures: Sequence[Floats]) -> float:
    return float(np.clip(max(each.shape[0] / each.shape[1] for each in pictures), 0.3, 2))
