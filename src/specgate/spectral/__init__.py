"""The gate, its gradient and its bounds. Maps are the last two axes of any real array."""

from specgate.spectral.bound import disturbance_bound
from specgate.spectral.centering import Centering
from specgate.spectral.certificate import certified_interval
from specgate.spectral.gradient import concentration_gradient, gate_gradient
from specgate.spectral.operator import (
    apply_gate,
    concentration,
    difference_energy,
    gate,
    participation,
)
from specgate.spectral.search import worst_disturbance

__all__ = [
    "Centering",
    "apply_gate",
    "certified_interval",
    "concentration",
    "concentration_gradient",
    "difference_energy",
    "disturbance_bound",
    "gate",
    "gate_gradient",
    "participation",
    "worst_disturbance",
]
