"""How a failure inside Snakemake reaches the user: as one line that begins with "specgate: "."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from specgate.errors import UserError

PREFIX = "specgate: "


@contextmanager
def in_one_line() -> Iterator[None]:
    """End Snakemake on a user's mistake, which it would otherwise wrap in a traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"{PREFIX}{error}")


def failure_in(output: str) -> str:
    """Why Snakemake failed: specgate's own line if there is one, or else the end of its output."""
    lines = output.splitlines()
    ours = (line.removeprefix(PREFIX) for line in lines if line.startswith(PREFIX))
    if found := next(ours, None):
        return found
    for reason in ("No space left on device", "Disk quota exceeded", "File too large"):
        if reason in output:  # in a write of Snakemake's own
            return f"cannot write the results: {reason}"
    return "\n".join(["the workflow failed:", *lines[-60:]])
