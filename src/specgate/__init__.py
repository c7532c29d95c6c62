"""What a spectral channel gate, a linear readout or any descriptor can and cannot see."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from specgate.descriptors.descriptor import Descriptor
    from specgate.spectral import (
        apply_gate,
        certified_interval,
        concentration,
        difference_energy,
        disturbance_bound,
        gate,
        gate_gradient,
        participation,
        worst_disturbance,
    )

__version__ = "0.1.0"

__all__ = [
    "Descriptor",
    "apply_gate",
    "certified_interval",
    "concentration",
    "difference_energy",
    "disturbance_bound",
    "gate",
    "gate_gradient",
    "participation",
    "worst_disturbance",
]

# Where each name is defined, if not in specgate.spectral.
_HOMES = {
    "Descriptor": "specgate.descriptors.descriptor",
}


# Lazy, because every workflow job imports this package, and must set BLAS's threads before NumPy.
def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, "specgate.spectral")), name)
    if name in ("nn", "readout", "spectral"):
        return import_module(f"specgate.{name}")
    raise AttributeError(f"module 'specgate' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
