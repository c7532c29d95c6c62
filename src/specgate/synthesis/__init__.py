"""Metamers and separating pairs: descriptors and images in, images out."""

from specgate.synthesis.api import Metamer, metamer
from specgate.synthesis.separation import Separation, separate

__all__ = ["Metamer", "Separation", "metamer", "separate"]
