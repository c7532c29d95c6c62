"""Hashes of files, and writes that are whole or not at all."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

# A file that changed this recently could change again within one tick of a coarse clock.
SETTLED_NS = 2 * 10**9


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class HashCache:
    """Hashes that are taken again only when a file's size, mtime or ctime has changed."""

    def __init__(self, store: Path | None = None) -> None:
        self._store = store
        self._known: dict[str, list[Any]] = {}
        self._used: set[str] = set()
        self._grew = False
        if store:
            with suppress(OSError, ValueError):
                self._known = json.loads(store.read_bytes())

    def __call__(self, path: Path) -> str:
        status, key = path.stat(), str(path)
        stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        self._used.add(key)
        if (known := self._known.get(key)) and known[:-1] == stamp:
            return known[-1]
        settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
        digest = sha256_of(path)
        if settled:
            self._known[key], self._grew = [*stamp, digest], True
        return digest

    def save(self) -> None:
        if self._store and self._grew:
            kept = {k: v for k, v in self._known.items() if k in self._used or Path(k).exists()}
            with suppress(OSError):  # losing the cache only costs time
                write_json(self._store, kept)
