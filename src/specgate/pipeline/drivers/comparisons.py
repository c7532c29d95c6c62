"""Drivers for the steps of a comparison."""

from collections.abc import Callable
from typing import Any

from specgate.pipeline.drivers.datasets import dataset
from specgate.pipeline.job import Job
from specgate.store import open_dataset


def features(step: Callable[..., Any], job: Job, libraries: dict[str, str]) -> None:
    """`libraries` are those of a user's model. They are here to count in the spec."""
    dataset(step, job)


def pairs(step: Callable[..., Any], job: Job) -> None:
    """The step gets `features`, the open dataset of each side that is a network, and `threads`."""

    def call(x: Any = None, y: Any = None, **arguments: Any) -> Any:
        opened = {side: open_dataset(path) for side, path in (("x", x), ("y", y)) if path}
        return step(features=opened, threads=job.threads, **arguments)

    dataset(call, job)
