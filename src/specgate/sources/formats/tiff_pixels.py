"""The samples of a TIFF page as grey or RGB pixels, by what its tags say that they mean."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from specgate.aliases import Floats, Maps
from specgate.sources.formats.picture import at_full_scale
from specgate.sources.formats.tiff_colours import from_lab, from_ycbcr
from specgate.sources.formats.tiff_samples import is_decoded_as_rgb

_LAB = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB)
_THREE_COLOURS = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.LOGLUV, PHOTOMETRIC.LINEAR_RAW)


def count_maps(page: Any) -> int:
    return page.samplesperpixel - _count_colours(page) + 1 - len(_alphas(page))


def maps_of(samples: Maps, page: Any) -> list[tuple[int | None, Maps]]:
    """The picture in (y, x, sample) and each further band, with its number if it is no colour."""
    colours, alphas = _count_colours(page), _alphas(page)
    bands = [band for band in range(colours, samples.shape[-1]) if band not in alphas]
    picture = _picture(samples[..., :colours], page)
    for band, kind in alphas.items():
        if kind == EXTRASAMPLE.ASSOCALPHA:
            picture = _without_alpha(picture, _scaled(samples[..., band : band + 1], page))
    picture = _without_no_data(picture, samples[..., :colours], page)
    maps = [(0 if bands and picture.shape[-1] == 1 else None, picture)]
    for band in bands:
        stored = samples[..., band : band + 1]
        maps.append((band, _without_no_data(_scaled(stored, page), stored, page)))
    return maps


def _count_colours(page: Any) -> int:
    """How many samples make up the picture. Any others are alpha, or bands of their own."""
    samples, meaning = page.samplesperpixel, page.photometric
    if meaning == PHOTOMETRIC.SEPARATED:
        is_cmyk = page.tags.valueof("InkSet", 1) == 1
        return 4 if is_cmyk and samples >= 4 else 1
    # Zeiss calls a microscope's detectors red, green and blue.
    return 3 if meaning in _THREE_COLOURS + _LAB and samples >= 3 and not page.parent.is_lsm else 1


def _alphas(page: Any) -> dict[int, int]:
    extras = list(page.extrasamples)
    if not extras and page.samplesperpixel == 4 and _count_colours(page) == 3:
        extras = [EXTRASAMPLE.UNASSALPHA]  # older writers leave the tag out
    numbered = enumerate(extras, page.samplesperpixel - len(extras))
    return {
        band: kind
        for band, kind in numbered
        if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA) and band >= _count_colours(page)
    }


def _picture(stored: Maps, page: Any) -> Maps:
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return _palette(page.colormap)[stored[..., 0].astype(np.intp)]
    if page.photometric in _LAB:
        return from_lab(stored, page)
    pixels = _scaled(stored, page)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return 1 - pixels if pixels.dtype.kind == "f" else ~pixels
    if pixels.shape[-1] == 4:
        light = 1 - _as_floats(pixels)
        return light[..., :3] * light[..., 3:]
    if (
        page.photometric == PHOTOMETRIC.YCBCR
        and pixels.shape[-1] == 3
        and not is_decoded_as_rgb(page)
    ):
        return from_ycbcr(stored, page)
    return pixels


def _scaled(stored: Maps, page: Any) -> Maps:
    if stored.dtype.kind == "b":
        return stored * np.uint8(255)
    # tifffile itself scales colours of unequal depths, as in RGB565.
    if stored.dtype.kind == "f" or not isinstance(page.bitspersample, int):
        return stored
    return at_full_scale(stored, 2 ** (page.bitspersample - (stored.dtype.kind == "i")) - 1)


def _as_floats(pixels: Maps) -> Floats:
    return pixels.astype(np.float64) / (
        1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    )


def _palette(colormap: NDArray[np.uint16]) -> Maps:
    """Writers put 8-bit colours into its 16 bits as they are, times 256, or times 257."""
    for factor in (1, 256, 257):
        if colormap.max() <= 255 * factor and not (colormap.astype(int) % factor).any():
            return (colormap.T.astype(int) // factor).astype(np.uint8)
    return colormap.T


def _without_alpha(premultiplied: Maps, alpha: Maps) -> Floats:
    pixels, opacity = _as_floats(premultiplied), _as_floats(alpha)
    return np.divide(pixels, opacity, out=pixels, where=opacity > 0)


def _without_no_data(pixels: Maps, stored: Maps, page: Any) -> Maps:
    """NaN where GDAL's tag says that nothing was measured."""
    try:
        no_data = float(page.tags.valueof("GDAL_NODATA", "").replace(",", "."))
    except ValueError:
        return pixels
    if stored.dtype.kind == "f":
        # The tag is text, in which the extremes of float32 often lose their last digits.
        largest = float(np.finfo(stored.dtype).max)
        if abs(no_data) > 0.99999 * largest and np.isfinite(no_data):
            marked = stored * np.sign(no_data) > 0.99999 * largest
        else:
            marked = stored == no_data
    else:
        marked = stored == no_data
    # Where the mark is 0 or 255, a pure colour has it in some of its samples.
    missing = marked.all(axis=-1) if stored.dtype.kind == "u" else marked.any(axis=-1)
    if not missing.any():
        return pixels
    floats = pixels if pixels.dtype.kind == "f" else _as_floats(pixels)
    return np.where(missing[..., None], np.nan, floats)
