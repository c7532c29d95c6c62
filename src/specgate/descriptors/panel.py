"""What an audit needs of the descriptors that it measures together."""

from typing import NamedTuple, Protocol

from specgate.aliases import Floats


class Readings(NamedTuple):
    values: Floats  # (map, descriptor), NaN where there is no finite number
    failures: list[str]  # for each map what went wrong, or ""


class Panel(Protocol):
    names: list[str]
    # Code that is not ours may fail, may not be thread-safe, and may work in any precision.
    foreign: bool

    def __call__(self, maps: Floats) -> Readings:
        """Measure a (map, y, x) batch of finite maps, which is left as it was."""
