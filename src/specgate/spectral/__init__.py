"""The gate, its gradient and its bounds. Maps are the last two axes of any real array."""

from specgate.spectral.bound import disturbance_bound
from specgate.spectral.centering import Centering
from specgate.spectral.energy import difference_energy
from specgate.spectral.gradient import concentration_gradient, gate_gradient
from specgate.spectral.operator import apply_gate, concentration, gate, participation

__all__ = [
    "Centering",
    "apply_gate",
    "concentration",
    "concentration_gradient",
    "difference_energy",
    "disturbance_bound",
    "gate",
    "gate_gradient",
    "participation",
]
