"""What an image's header promises, so that the limits hold before any pixel is allocated.

OpenCV tells no sizes without decoding, and takes its own limit from the environment as it loads.
Pillow tells no depths, and refuses some valid files, so it is asked only where frames are counted.
"""

import io
import re
import struct
from typing import Any, NamedTuple

from specgate.sources.formats.names import HEIC_REMEDY
from specgate.sources.formats.picture import UnsupportedImage

_JPEG_SEGMENT = re.compile(rb"\xff([^\x00\x01\xd0-\xd9\xff])")
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PNM_NUMBER = re.compile(rb"(?:\s|#[^\r\n]*+)*+(\d{1,10})")
_CODESTREAM = b"\xff\x4f\xff\x51"
_GREY_OR_CMYK = re.compile(rb"colr\x01..\0\0\0[\x11\x0c]", re.DOTALL)
_ORIENTATION = 274


class Header(NamedTuple):
    height: int
    width: int
    frames: int = 1
    # These two say what OpenCV leaves undone.
    white: int | None = None
    orientation: int = 1


def read_header(content: bytes) -> Header | None:
    """None if the content is no image, or is cut off within its header."""
    for signature, read in _FORMATS:
        if signature.match(content):
            try:
                return read(content)
            # Pillow's word for a malformed file is SyntaxError.
            except (struct.error, LookupError, ValueError, OSError, RuntimeError, SyntaxError):
                return None
    return None


def _jpeg(content: bytes) -> Header | None:
    position = 0
    # Whole segments are skipped, since a thumbnail within one has a frame of its own.
    while segment := _JPEG_SEGMENT.search(content, position):
        length, bits, height, width = struct.unpack_from(">HBHH", content, segment.end())
        if segment[1][0] in _JPEG_FRAMES:
            if bits != 8:
                raise UnsupportedImage(f"JPEG of {bits} bits is not supported; convert to TIFF")
            return Header(height, width)
        position = segment.end() + length
    return None


def _png(content: bytes) -> Header:
    width, height = struct.unpack_from(">II", content, 16)
    position, frames = 8, 1
    while (chunk := content[position + 4 : position + 8]) != b"IDAT":
        (length,) = struct.unpack_from(">I", content, position)
        if chunk == b"acTL":
            (frames,) = struct.unpack_from(">I", content, position + 8)
        position += length + 12
    return Header(height, width, frames)


def _bmp(content: bytes) -> Header:
    is_oldest = content[14] == 12
    width, height = struct.unpack_from("<HH" if is_oldest else "<ii", content, 18)
    return Header(abs(height), abs(width))


def _pnm(content: bytes) -> Header | None:
    numbers, position = [], 2
    for _ in range(2 if content[:2] in (b"P1", b"P4") else 3):
        if not (number := _PNM_NUMBER.match(content, position)):
            return None
        numbers.append(int(number[1]))
        position = number.end()
    width, height, white = (*numbers, 255)[:3]
    is_scaled = content[:2] in (b"P2", b"P3") and white < 255
    return Header(height, width, white=None if is_scaled else white)


def _jpeg2000(content: bytes) -> Header:
    boxes = content[: content.index(b"jp2c") + 4] if content[:4] != _CODESTREAM else b""
    start = content.index(_CODESTREAM, len(boxes))
    width, height, left, top, bands, depth = struct.unpack_from(">8x4I16xHB", content, start)
    bits, is_signed = (depth & 0x7F) + 1, depth & 0x80
    # OpenCV drops the bands that it has no use for, whether or not they are alpha.
    has_alpha = b"cdef" in boxes or not boxes
    colours = bands - 1 if bands in (2, 4) and has_alpha else bands
    is_picture = colours == 1 or (colours == 3 and not _GREY_OR_CMYK.search(boxes))
    if left or top or is_signed or not is_picture or not 8 <= bits <= 16:
        raise UnsupportedImage(
            "JPEG 2000 is supported only as grey or RGB of 8 to 16 bits, with no sign or offset; "
            "convert to TIFF"
        )
    return Header(height, width, white=2**bits - 1)


def _gif(content: bytes) -> Header:
    from PIL.GifImagePlugin import GifImageFile
    from PIL.Image import DecompressionBombError

    width, height = struct.unpack_from("<HH", content, 6)
    try:
        return Header(height, width, GifImageFile(io.BytesIO(content)).n_frames)
    except DecompressionBombError:  # Pillow's own limit, which is close to ours
        return Header(height, width)


def _webp(content: bytes) -> Header:
    from PIL.WebPImagePlugin import WebPImageFile

    image: Any = WebPImageFile(io.BytesIO(content))
    return Header(image.height, image.width, image.n_frames)


def _avif_or_heic(content: bytes) -> Header | None:
    brands = content[8 : int.from_bytes(content[:4], "big")]
    if b"avif" not in brands and b"avis" not in brands:
        if re.search(b"he[iv][cxms]|mif1|msf1", brands):
            raise UnsupportedImage(HEIC_REMEDY)
        return None
    from PIL.AvifImagePlugin import AvifImageFile

    image: Any = AvifImageFile(io.BytesIO(content))
    depth = content[content.index(b"av1C") + 6]
    bits = 12 if depth & 0x20 else 10 if depth & 0x40 else 8
    orientation = image.getexif().get(_ORIENTATION, 1)
    return Header(image.height, image.width, image.n_frames, 2**bits - 1, orientation)


def _other(content: bytes) -> None:
    raise UnsupportedImage("the content is in a format that is not supported; convert to PNG")


_FORMATS = [
    (re.compile(signature, re.DOTALL), read)
    for signature, read in [
        (rb"\xff\xd8\xff", _jpeg),
        (rb"\x89PNG\r\n\x1a\n", _png),
        (rb"BM", _bmp),
        (rb"P[1-6]\s", _pnm),
        (rb"\0\0\0\x0cjP  |" + _CODESTREAM, _jpeg2000),
        (rb"GIF8[79]a", _gif),
        (rb"RIFF....WEBP", _webp),
        (rb"....ftyp", _avif_or_heic),
        # PAM and PFM, JPEG XL, Radiance, Photoshop and icons
        (rb"P[7Ff]\s|\xff\x0a|\0\0\0\x0cJXL |#\?R|8BPS|\0\0\x01\0", _other),
    ]
]
