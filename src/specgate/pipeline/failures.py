"""How a failure inside Snakemake reaches the user: as one line that begins with "specgate: "."""

import errno
import os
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
    for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        if os.strerror(number) in output:  # in a write of Snakemake's own
            reason = "the disk is full" if number == errno.ENOSPC else os.strerror(number)
            return f"cannot write the results: {reason}"
    return "\n".join(["the workflow failed:", *lines[-60:]])
