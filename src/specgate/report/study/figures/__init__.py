"""An audit's figures. One job draws several, since starting a job costs as much as a figure."""

from collections.abc import Callable
from types import ModuleType

from matplotlib.figure import Figure

from specgate.report.study.figures import (
    agreement,
    channels,
    collisions,
    curves,
    inputs,
    layers,
    matrix,
)

OF_MAPS = (matrix, curves, collisions, agreement, layers)
OF_INPUT = (inputs, channels)


def by_name(modules: tuple[ModuleType, ...]) -> dict[str, ModuleType]:
    return {module.__name__.rpartition(".")[2]: module for module in modules}


def drawings() -> dict[str, Callable[..., Figure]]:
    return {name: module.draw for name, module in by_name(OF_MAPS).items()}


def input_drawings() -> dict[str, Callable[..., Figure]]:
    return {name: module.draw for name, module in by_name(OF_INPUT).items()}
