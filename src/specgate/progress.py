"""Progress bars for work that turns out to be long."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], doing: str, unit: str, total: int | None = None) -> Iterable[T]:
    """Count `items` on standard output, which the `specgate` command passes on from its jobs."""
    pause = 0.2 if sys.stdout.isatty() else 10  # a log keeps every update
    return tqdm(
        items, doing, total, unit=unit, file=sys.stdout, leave=False, delay=2, mininterval=pause
    )
