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
    metamers,
)

MODULES: dict[str, ModuleType] = {
    module.__name__.rpartition(".")[2]: module
    for module in (matrix, curves, collisions, agreement, layers, inputs, channels, metamers)
}


def drawings() -> dict[str, Callable[..., Figure]]:
    return {name: module.draw for name, module in MODULES.items()}
