"""Image files as pixels, at full depth and turned as their EXIF data says."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from specgate.aliases import Maps
from specgate.errors import UserError
from specgate.progress import progress
from specgate.sources.collection import Batch
from specgate.sources.limits import MAX_FILE_PIXELS, MAX_PIXELS

# OpenCV reads these once, as it loads. It holds each header to the limit before it allocates.
os.environ.update(OPENCV_IO_MAX_IMAGE_PIXELS=str(MAX_PIXELS), OPENCV_LOG_LEVEL="OFF")

import cv2

FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR


def image_batches(files: Mapping[str, Path], notes: list[str]) -> Iterator[Batch]:
    """A batch for each page of each file. Broken files are left out, and named in `notes`."""
    broken = []
    for label in progress(sorted(files), "reading images", "image"):
        if not (pages := decode(files[label], label)):
            broken.append(label)
        for number, page in enumerate(pages):
            yield Batch(page[None], label, "images", {"item": number} if pages[1:] else {})
    if broken:
        notes.append(f"Broken images, left out: {', '.join(map(repr, broken))}.")


def decode(path: Path, label: str) -> list[Maps]:
    """Each page as (y, x, colour), in grey or RGB and without alpha. A broken file has none."""
    content = np.fromfile(path, np.uint8)
    name: Any = os.fsencode(path)  # OpenCV takes no str that is not UTF-8
    try:
        whole, pages = cv2.imdecodemulti(content, FLAGS, None, (0, 1))
        if whole and (count := cv2.imcount(name, FLAGS)) > 1:
            if count * pages[0].shape[0] * pages[0].shape[1] > MAX_FILE_PIXELS:
                raise UserError(
                    f"the {count:,} pages of {label!r} hold over {MAX_FILE_PIXELS:,} pixels, "
                    "the limit for one file; split it"
                )
            whole, pages = cv2.imdecodemulti(content, FLAGS)
            whole &= len(pages) == count
    except cv2.error as error:
        if "CV_IO_MAX_IMAGE" in str(error):
            raise UserError(
                f"{label!r} is too large: an image may have {MAX_PIXELS:,} pixels, "
                f"and {2**20:,} on a side; crop or shrink it"
            ) from None
        return []
    return [np.atleast_3d(page)[..., 2::-1] for page in pages] if whole else []
