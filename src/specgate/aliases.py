"""Names for kinds of array. They stand alone so that using one ties no step to the gate's code."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Maps: TypeAlias = NDArray[Any]  # of any real dtype, with the maps on the last two axes
