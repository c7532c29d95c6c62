"""Call a descriptor of any kind on NumPy maps."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from specgate.aliases import Floats
from specgate.descriptors.descriptor import Descriptor, is_module, parameters_of
from specgate.dtypes import is_real
from specgate.tensors import as_array
from specgate.transforms.colour import in_colour, in_grey


class BadAnswer(ValueError):
    """The descriptor returned something other than real numbers, one item for each map."""


class Caller:
    """Gives a descriptor its own copy of the maps, in the form that it wants.

    Maps are a batch (N, H, W) or (N, H, W, 3). What the descriptor raises passes on.

    >>> Caller(Descriptor(np.ptp))(np.array([[[0.0, 2], [1, 5]]]))
    [array(5.)]
    """

    def __init__(self, descriptor: Descriptor) -> None:
        self.descriptor = descriptor
        self.takes_batches = descriptor.batched or descriptor.torch
        parameters = parameters_of(descriptor.function)
        self._unset = {name for name, each in parameters.items() if each.default is None}
        self._keeps_batch = False  # until a batch of one has shown that it does

    def __call__(self, maps: Floats, originals: Floats | None = None) -> list[NDArray[Any]]:
        """Its answer for each map, in the shape and dtype that it gave."""
        convert = in_colour if self.descriptor.color else in_grey
        batches = [convert(maps)]
        if self.descriptor.reference:
            batches.insert(0, convert(maps if originals is None else originals))
        answers: list[NDArray[Any]] = []
        for start in range(len(maps)):
            if self._keeps_batch and len(maps) - start > 1:
                rest = self._call([batch[start:] for batch in batches])
                if rest.shape[:1] != (len(maps) - start,):
                    raise BadAnswer(f"returned shape {rest.shape} for {len(maps) - start} maps")
                return answers + [np.asarray(each) for each in rest]
            answers.append(self._one([batch[start : start + 1] for batch in batches]))
        return answers

    def _one(self, batches: list[Floats]) -> NDArray[Any]:
        if not self.takes_batches:
            return self._call([batch[0] for batch in batches])
        answer = self._call(batches)
        # Many of a library's functions reduce over the batch as well, and get one map at a time. So
        # does one whose range is ours to fill in, as that belongs to one original.
        leading = answer.shape[:1] == (1,)
        self._keeps_batch = leading and "data_range" not in self._options(batches[0])
        return np.asarray(answer[0]) if leading else answer

    def _call(self, arrays: list[Floats]) -> NDArray[Any]:
        function, options = self.descriptor.function, self._options(arrays[0])
        if not self.descriptor.torch:
            return _as_numbers(function(*(array.copy() for array in arrays), **options))
        import torch

        tensors = [as_tensor(self.descriptor, array) for array in arrays]
        with torch.no_grad(), evaluation_mode(function):
            return _as_numbers(function(*tensors, **options))

    def _options(self, original: Floats) -> dict[str, Any]:
        """What scikit-image's functions, and those like them, cannot tell from a float array."""
        options: dict[str, Any] = {}
        if self.descriptor.reference and "data_range" in self._unset:
            options["data_range"] = max(1.0, float(np.ptp(original)))
        if self.descriptor.color and "channel_axis" in self._unset:
            options["channel_axis"] = -1
        return options


def as_tensor(descriptor: Descriptor, maps: Floats) -> Any:
    """A copy of the batch as (N, C, H, W): in float64, or in a module's dtype and on its device."""
    import torch

    channels_first = maps[:, None] if maps.ndim == 3 else np.moveaxis(maps, 3, 1)
    tensor = torch.from_numpy(np.array(channels_first, np.float64, order="C"))
    module: Any = descriptor.function
    owned = chain(module.parameters(), module.buffers()) if is_module(module) else ()
    like = next((each for each in owned if each.is_floating_point()), None)
    return tensor if like is None else tensor.to(like.device, like.dtype)


@contextmanager
def evaluation_mode(function: Any) -> Iterator[None]:
    """In training mode a module would drop units at random, and learn our maps' statistics."""
    training = [each for each in function.modules() if each.training] if is_module(function) else []
    for layer in training:
        layer.training = False
    try:
        yield
    finally:
        for layer in training:
            layer.training = True


def _as_numbers(answer: Any) -> NDArray[Any]:
    if np.ma.is_masked(answer):
        raise BadAnswer("returned a masked value")
    try:
        numbers = as_array(answer)
        if numbers.dtype == object:  # such as a Fraction, or an integer of many digits
            numbers = np.vectorize(float, otypes=[float])(numbers)
    except (TypeError, ValueError):
        raise BadAnswer(f"returned {type(answer).__name__}, not real numbers") from None
    if not is_real(numbers.dtype):
        kind = numbers.dtype.name if hasattr(answer, "dtype") else type(answer).__name__
        raise BadAnswer(f"returned {kind}, not real numbers")
    if not numbers.size:
        raise BadAnswer("returned an empty array")
    return numbers.copy()  # the function may use its array again
