"""Names for the entries that commands add to a config."""

import re
import unicodedata
from collections.abc import Container
from itertools import count


def unused_name(parts: list[str], taken: Container[str], otherwise: str) -> str:
    """A name made of the letters and digits in `parts`, numbered if need be.

    >>> unused_name(["Fotos été", "resnet18"], {"fotos-ete-resnet18"}, "study")
    'fotos-ete-resnet18-2'
    """
    plain = unicodedata.normalize("NFKD", " ".join(parts)).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall("[a-z0-9][a-z0-9_]*", plain.lower()))[:56] or otherwise
    names = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
    return next(name for name in names if name not in taken)
