"""What a dtype can hold."""

from typing import Any

import numpy as np

EPS64, EPS32 = (float(np.finfo(dtype).eps) for dtype in (np.float64, np.float32))


def is_real(dtype: np.dtype[Any]) -> bool:
    """Booleans, integers and floats of any width, bfloat16 among them.

    >>> is_real(np.dtype(np.longdouble)), is_real(np.dtype(complex))
    (True, False)
    """
    return dtype.kind == "f" or np.can_cast(dtype, np.float64)
