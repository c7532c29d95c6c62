"""PyTorch's tensors as NumPy arrays, without importing PyTorch."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_tensor(values: object) -> bool:
    torch = sys.modules.get("torch")  # a tensor cannot exist before torch is imported
    return torch is not None and isinstance(values, torch.Tensor)


def as_array(values: Any) -> NDArray[Any]:
    """`np.asarray`, also for tensors that need gradients or lie on another device.

    The dtype is kept, since it tells how precise the values are: bfloat16 and the 8-bit floats
    become those of ml_dtypes.

    >>> as_array([[1, 2]]).shape
    (1, 2)
    """
    if isinstance(values, list | tuple) and any(map(is_tensor, values)):
        return np.array([as_array(item) for item in values])
    if not is_tensor(values):
        return np.asarray(values)
    tensor = values.detach().cpu()
    name = str(tensor.dtype).removeprefix("torch.")
    if name.startswith(("bfloat", "float8")):
        import ml_dtypes

        return tensor.float().numpy().astype(getattr(ml_dtypes, name))
    return tensor.numpy(force=True)
