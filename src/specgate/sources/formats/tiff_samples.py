"""The samples of a TIFF page, unpacked by tifffile, or by libtiff where tifffile cannot."""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TIFF

from specgate.aliases import Maps
from specgate.sources.formats.picture import UnsupportedImage
from specgate.sources.formats.tiff_colours import xyz_to_rgb

_LOGARITHMIC = (COMPRESSION.SGILOG, COMPRESSION.SGILOG24)
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)


def check_supported(page: Any) -> None:
    if page.dtype is None or page.dtype.kind == "c":
        raise UnsupportedImage("the samples are not real numbers of a usual size; save as float32")
    if page.compression not in TIFF.DECOMPRESSORS and page.compression not in _LOGARITHMIC:
        name = getattr(page.compression, "name", page.compression)
        raise UnsupportedImage(f"TIFF compression {name} is not supported; save with Deflate")


def read_planes(source: Any) -> NDArray[Any]:
    """A page or a stack as (page, depth, y, x, sample)."""
    page = source.keyframe
    if page.compression in _JPEG:  # whose decoder makes up what is missing
        ends = np.add(source.dataoffsets, source.databytecounts)
        if ends.max() > page.parent.filehandle.size:
            raise EOFError
    if _needs_libtiff(page):
        return _read_with_libtiff(source)[None, None]
    planes, depth, height, width, interleaved = page.shaped
    if source is page and page.dataoffsets == (0,):  # GDAL stores no empty block
        return np.full((1, depth, height, width, planes * interleaved), page.nodata, page.dtype)
    values = source.asarray(maxworkers=1).reshape(-1, planes, depth, height, width, interleaved)
    values = np.moveaxis(values, 1, -1).reshape(-1, depth, height, width, planes * interleaved)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def is_decoded_as_rgb(page: Any) -> bool:
    """Whether `read_planes` has already converted a page of YCbCr."""
    is_one_stream = page.planarconfig == PLANARCONFIG.CONTIG and page.samplesperpixel == 3
    return (page.compression in TIFF.IMAGE_COMPRESSIONS and is_one_stream) or _needs_libtiff(page)


def _needs_libtiff(page: Any) -> bool:
    """For LogLuv, for RGB planes in JPEG, and for chroma that is subsampled outside of JPEG."""
    if page.compression in _LOGARITHMIC:
        return True
    if page.samplesperpixel != 3 or page.bitspersample != 8:
        return False
    if page.compression in TIFF.IMAGE_COMPRESSIONS:
        is_planar = page.planarconfig == PLANARCONFIG.SEPARATE
        return page.compression in _JPEG and page.photometric == PHOTOMETRIC.RGB and is_planar
    return page.photometric == PHOTOMETRIC.YCBCR and page.is_subsampled


def _read_with_libtiff(source: Any) -> Maps:
    page = source.keyframe
    content = Path(page.parent.filehandle.path).read_bytes()
    if page.compression in _LOGARITHMIC:
        values = np.atleast_3d(imagecodecs.tiff_decode(content, source.index))
        return xyz_to_rgb(values) if values.shape[-1] == 3 else values
    pixels = imagecodecs.tiff_decode(content, source.index, asrgb=True)[..., :3]
    # libtiff does the flips of an orientation, but not its transposition. They are undone here.
    flips = {2: [1], 3: [0, 1], 4: [0], 6: [1], 7: [0, 1], 8: [0]}
    return np.flip(pixels, tuple(flips.get(page.tags.valueof("Orientation", 1), [])))
