"""Users' names as labels that leave room for the figure."""

from collections.abc import Iterable


def shortened(names: Iterable[str], most: int = 24) -> list[str]:
    """Long names lose their middle, since layers and files tend to differ at the ends."""
    printable = ("".join(c if c.isprintable() else " " for c in name) for name in names)
    return [n if len(n) <= most else f"{n[: most // 2]}…{n[1 - most // 2 :]}" for n in printable]
