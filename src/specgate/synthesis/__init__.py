"""Metamers, separating pairs and eigendistortions: descriptors and images in, images out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from specgate.synthesis.api import Metamer, metamer
    from specgate.synthesis.separation import Separation, separate

__all__ = ["Metamer", "Separation", "metamer", "separate"]


# Lazy, because every run imports this package for its plan, and the solvers take a second.
def __getattr__(name: str) -> Any:
    if name in __all__:
        home = "api" if name.lower() == "metamer" else "separation"
        return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
