"""The user's modules that a job loaded, though no import statement leads to them.

Reading the source cannot find `import_module(name)`, or an import after a change to `sys.path`.
"""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from specgate.provenance.files import sha256_of, size_of
from specgate.provenance.fingerprint import SOURCE_ROOT, is_installed
from specgate.provenance.records import Origin


def late_imports(
    results: Path, planned: Collection[Path], loaded_before: set[str], started: float
) -> dict[str, Origin]:
    """As inputs for the job's record, so that a change to one makes the job stale."""
    known = {path.resolve() for path in planned}
    origins: dict[str, Origin] = {}
    for name in sorted(set(sys.modules) - loaded_before):
        # Not `getattr`, which would wake a lazy module.
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if not isinstance(file, str) or is_installed(Path(file)):
            continue
        path = Path(file).resolve()
        if path in known or path.is_relative_to(SOURCE_ROOT / "specgate") or not path.is_file():
            continue
        if path.stat().st_ctime < started:  # some libraries write modules of their own as they go
            origin = Origin(sha256=sha256_of(path), spec="", rule="", size=size_of(path))
            origins[Path(os.path.relpath(path, results.resolve())).as_posix()] = origin
    return origins
