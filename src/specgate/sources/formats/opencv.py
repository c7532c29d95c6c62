"""Every image format but TIFF, decoded by OpenCV."""

import os

import numpy as np

from specgate.sources.formats.headers import read_header
from specgate.sources.formats.picture import (
    Picture,
    SizeCheck,
    UnsupportedImage,
    at_full_scale,
    upright,
)

# As it loads, OpenCV adds a folder of its own to these, for every later child process.
_search_paths = {name: os.environ.get(name) for name in ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")}
import cv2  # noqa: E402

for _name, _value in _search_paths.items():
    if _value is None:
        os.environ.pop(_name, None)
    else:
        os.environ[_name] = _value

_FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR


def opencv_pictures(content: bytes, check_size: SizeCheck) -> list[Picture]:
    """Each frame. A broken file has none."""
    if not (header := read_header(content)):
        return []
    check_size([(header.frames, header.height, header.width)])
    if content.startswith(b"P"):
        content += b"\n"  # without which OpenCV misses the last number of a plain PNM file
    flags = _FLAGS | (cv2.IMREAD_IGNORE_ORIENTATION if header.orientation != 1 else 0)
    loudness = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    try:
        whole, frames = cv2.imdecodemulti(
            np.frombuffer(content, np.uint8), flags, None, (0, header.frames)
        )
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise UnsupportedImage("OPENCV_IO_MAX_IMAGE_* sets a lower limit; unset it") from None
        return []
    finally:
        cv2.utils.logging.setLogLevel(loudness)
    if not whole or len(frames) < header.frames:
        return []
    pictures = []
    for item, frame in enumerate(frames):
        pixels = upright(np.atleast_3d(frame)[..., 2::-1], header.orientation)
        pictures.append(
            Picture(at_full_scale(pixels, header.white) if header.white else pixels, item)
        )
    return pictures
