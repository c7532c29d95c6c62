"""A table's file as lines of text, whether or not it is compressed."""

import bz2
import gzip
import io
import lzma
from codecs import BOM_UTF8
from collections.abc import Callable
from math import inf
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from charset_normalizer import from_bytes

from specgate.errors import UserError

# Excel writes the first three. Latin-1 takes any other bytes, which changes no number.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def read_lines(path: Path, limit: int) -> list[str]:
    """`limit` is in bytes, and holds for a compressed file as it is unpacked."""
    with _OPENERS.get(path.suffix.lower(), io.FileIO)(path) as stream:
        content = io.BufferedReader(stream).read(limit + 1)
    if len(content) > limit:
        raise UserError(f"{path} is over the limit of {limit:,} bytes for a table; save it as .npy")
    content = content.removeprefix(BOM_UTF8)  # which another encoding would read as letters
    readings = from_bytes(
        content, threshold=inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    # The first that fits. The library's own choice goes by prose, and takes `1cé` for `1cÃ©`.
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding))
    return io.StringIO(str(text), newline=None).readlines()


def _open_only_member(path: Path) -> IO[bytes]:
    with ZipFile(path) as archive:
        # The Finder adds a folder of its own.
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        files = [name for name in names if not name.endswith("/")]
        if len(files) != 1:
            raise UserError(f"{path} holds {len(files):,} files; unpack it and name one table")
        return archive.open(files[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}
