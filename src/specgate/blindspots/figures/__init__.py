"""An audit's figures. Each is a function of the findings, whose docstring is its caption."""

from specgate.blindspots.figures.charts import agreement, curves, layers
from specgate.blindspots.figures.grids import channels, inputs, matrix
from specgate.blindspots.figures.pictures import collisions, metamers

__all__ = [
    "agreement",
    "channels",
    "collisions",
    "curves",
    "inputs",
    "layers",
    "matrix",
    "metamers",
]
