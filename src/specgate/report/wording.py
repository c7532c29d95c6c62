"""Small words that tables, captions and pages share. It needs no library."""

import hashlib


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "map"), counted(1200, "map"), counted(2, "stimulus", "stimuli")
    ('1 map', '1,200 maps', '2 stimuli')
    """
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def anchor(output: str) -> str:
    """The id of an output's lineage on a page."""
    return "o" + hashlib.sha256(output.encode()).hexdigest()[:10]
