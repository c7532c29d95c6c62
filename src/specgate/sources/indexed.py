"""A study's maps, read a batch at a time. They may differ in size, and need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import xarray as xr

from specgate.aliases import Maps
from specgate.errors import UserError
from specgate.sources.batch import Batch
from specgate.sources.index import IndexBuilder, in_parts

KEPT_BYTES = 2**27


class IndexedMaps:
    """An index, and a function that gives each of its batches in the dtype that it came in."""

    def __init__(self, index: xr.Dataset, stored: Callable[[int], Maps]) -> None:
        self.index, self.stored = index, stored
        self.count = index.sizes["map"]
        batches = index["batch"].values
        self.batch_count = int(batches[-1]) + 1
        self.starts = np.searchsorted(batches, range(self.batch_count + 1))


def in_memory(
    batches: Iterable[Batch],
    notes: list[str],
    again: Callable[[str], Iterable[Batch]] | None = None,
) -> IndexedMaps:
    """Index `batches`, which add to `notes` as they are made.

    With `again`, which makes one source's batches once more, only the first are kept in memory.
    """
    builder, kept, held = IndexBuilder(), [], 0
    builder.notes = notes
    places: list[tuple[str, int]] = []  # each batch's source, and its place among that source's
    counts: dict[str, int] = {}
    for part in _parts(batches):
        builder.enter(part)
        places.append((part.source, counts.setdefault(part.source, 0)))
        counts[part.source] += 1
        held += part.values.nbytes
        if again is None or held <= KEPT_BYTES:
            kept.append(part.values)
    builder.require_usable()
    remade = _Remade(again or (lambda source: ()))
    return IndexedMaps(builder.index(), lambda b: kept[b] if b < len(kept) else remade(*places[b]))


class _Remade:
    """Batches are asked for in order, so one pass through a source serves all of its own."""

    def __init__(self, again: Callable[[str], Iterable[Batch]]) -> None:
        self._again = again
        self._source: str | None = None
        self._place = 0
        self._rest: Iterator[tuple[int, Batch]] = iter(())

    def __call__(self, source: str, place: int) -> Maps:
        if source != self._source or place <= self._place:
            self._source, self._rest = source, enumerate(_parts(self._again(source)))
        self._place = place
        for number, part in self._rest:
            if number == place:
                return part.values
        raise UserError(f"{source!r} changed while it was being audited")


def _parts(batches: Iterable[Batch]) -> Iterator[Batch]:
    for batch in batches:
        yield from in_parts(batch)
