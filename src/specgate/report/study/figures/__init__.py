"""A study's figures. One job draws them all, since starting a job costs as much as a figure."""

from collections.abc import Callable

from matplotlib.figure import Figure

from specgate.report.study.figures import agreement, collisions, curves, layers, matrix


def drawings() -> dict[str, Callable[..., Figure]]:
    modules = (matrix, curves, collisions, agreement, layers)
    return {module.__name__.rpartition(".")[2]: module.draw for module in modules}
