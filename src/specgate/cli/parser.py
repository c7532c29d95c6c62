"""What the subcommands share: their parser, and names for the entries that they add to a config."""

import argparse
import re
import unicodedata
from collections.abc import Container
from itertools import count
from typing import Any, NoReturn, TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[Parser]"


class Parser(argparse.ArgumentParser):
    """Keeps the examples' line breaks, and reports a mistake in one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"specgate: {message} (see {self.prog} --help)\n")


def unused_name(parts: list[str], taken: Container[str], otherwise: str) -> str:
    """A name made of the letters and digits in `parts`, numbered if need be.

    >>> unused_name(["Fotos été", "resnet18"], {"fotos-ete-resnet18"}, "study")
    'fotos-ete-resnet18-2'
    """
    plain = unicodedata.normalize("NFKD", " ".join(parts)).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall("[a-z0-9][a-z0-9_]*", plain.lower()))[:56] or otherwise
    names = (f"{stem}-{n}" if n > 1 else stem for n in count(1))
    return next(name for name in names if name not in taken)
