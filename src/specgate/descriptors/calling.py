"""Call a descriptor of any kind on NumPy maps, and tell how far apart two of its answers are."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from specgate.descriptors.descriptor import Descriptor, parameters_of
from specgate.errors import UserError, describe_error
from specgate.folders import innermost
from specgate.modules import evaluating, first_weight, is_module
from specgate.numeric import Floats, as_array, is_real
from specgate.transforms.colour import in_colour, in_grey

Answer: TypeAlias = NDArray[Any]  # for one map, in the shape and dtype that the descriptor gave


class NoAnswer(Exception):
    """The descriptor raised, or returned anything but finite numbers. The text follows its name."""


class Caller:
    """Gives a descriptor its own copy of the maps, in the form that it wants.

    Maps are a batch (N, H, W) or (N, H, W, 3). The caller keeps the descriptor `silenced`.

    >>> Caller("range", Descriptor(np.ptp))(np.array([[[0.0, 2], [1, 5]]]))
    [array(5.)]
    """

    def __init__(self, name: str, descriptor: Descriptor) -> None:
        self.name, self.descriptor = name, descriptor
        self.takes_batches = descriptor.batched or descriptor.torch
        inner = innermost(descriptor.function)
        self._module = inner if is_module(inner) else None
        parameters = parameters_of(descriptor.function)
        self._unset = {name for name, each in parameters.items() if each.default is None}
        self._keeps_batch = False  # until a batch of one has shown that it does

    def __call__(self, maps: Floats, originals: Floats | None = None) -> list[Answer]:
        """Its answer for each map, or else `NoAnswer`. A metric measures from the `originals`."""
        batches = self.arguments(maps, originals)
        answers: list[Answer] = []
        for start in range(len(maps)):
            if self._keeps_batch and len(maps) - start > 1:
                rest = self._call([batch[start:] for batch in batches])
                if rest.shape[:1] != (len(maps) - start,):
                    raise NoAnswer(f"returned shape {rest.shape} for {len(maps) - start} maps")
                answers += [np.asarray(each) for each in rest]
                break
            answers.append(self._one([batch[start : start + 1] for batch in batches]))
        return list(map(self.finite, answers))

    def distance(self, first: Answer, second: Answer) -> float:
        """By its own distance, or else the Euclidean one. Other shapes are infinitely far apart."""
        if self.descriptor.distance is None:
            return _euclidean(first, second)
        try:
            return abs(float(self.descriptor.distance(first.copy()[()], second.copy()[()])))
        except Exception as error:
            if first.shape != second.shape:
                return math.inf
            problem = describe_error(error)
            raise UserError(f"the distance of {self.name!r} raised {problem}") from error

    def arguments(self, maps: Floats, originals: Floats | None) -> list[Floats]:
        """The batches that it takes, in its own colours."""
        convert = in_colour if self.descriptor.color else in_grey
        if self.descriptor.reference:
            return [convert(maps if originals is None else originals), convert(maps)]
        return [convert(maps)]

    def options(self, original: Floats) -> dict[str, Any]:
        """What scikit-image's functions, and those like them, cannot tell from a float array."""
        options: dict[str, Any] = {}
        if self.descriptor.reference and "data_range" in self._unset:
            options["data_range"] = max(1.0, float(np.ptp(original)))
        if self.descriptor.color and "channel_axis" in self._unset:
            options["channel_axis"] = -1
        return options

    def as_tensor(self, maps: Floats) -> Any:
        """A copy of the batch as (N, C, H, W): in float64, or in a module's dtype and place."""
        import torch

        channels_first = maps[:, None] if maps.ndim == 3 else np.moveaxis(maps, 3, 1)
        tensor = torch.from_numpy(np.array(channels_first, np.float64, order="C"))
        like = None if self._module is None else first_weight(self._module)
        return tensor if like is None else tensor.to(like.device, like.dtype)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Around a call: a module is in evaluation mode, and any failure becomes `NoAnswer`."""
        try:
            with nullcontext() if self._module is None else evaluating(self._module):
                yield
        except NoAnswer:
            raise
        except (Exception, SystemExit) as error:
            raise NoAnswer(f"raised {describe_error(error)}") from error

    def finite(self, answer: Answer) -> Answer:
        """The answer, unless it holds NaN or infinity. PSNR may be infinite, for equal pictures."""
        bad = answer[~np.isfinite(answer)]
        if bad.size and not (self.descriptor.reference and answer.size == 1 and bad[0] > 0):
            raise NoAnswer(f"returned {bad[0]}" + (" in its array" if answer.size > 1 else ""))
        return answer

    def _one(self, batches: list[Floats]) -> Answer:
        if not self.takes_batches:
            return self._call([batch[0] for batch in batches])
        answer = self._call(batches)
        # Many of a library's functions reduce over the batch as well, and get one map at a time. So
        # does one whose range is ours to fill in, as that belongs to one original.
        leading = answer.shape[:1] == (1,)
        self._keeps_batch = leading and "data_range" not in self.options(batches[0])
        return np.asarray(answer[0]) if leading else answer

    def _call(self, arrays: list[Floats]) -> Answer:
        function, options = self.descriptor.function, self.options(arrays[0])
        with self.guarded():
            if not self.descriptor.torch:
                return _as_numbers(function(*(array.copy() for array in arrays), **options))
            import torch

            with torch.no_grad():
                return _as_numbers(function(*map(self.as_tensor, arrays), **options))


def norm(vector: NDArray[Any]) -> float:
    """The Euclidean norm, at any scale."""
    flat = np.asarray(vector, np.float64).ravel()
    largest = float(abs(flat).max())  # keeps the squares in range
    return largest * float(np.linalg.norm(flat / largest)) if largest else 0.0


def _euclidean(first: Answer, second: Answer) -> float:
    if first.size != second.size:
        return math.inf
    if first.size > 1:
        return norm(np.subtract(second.ravel(), first.ravel(), dtype=np.float64))
    before, after = float(first.item()), float(second.item())
    if before == math.inf:  # decibels, whose amplitude is 0 for equal pictures
        return 10 ** min(-after / 20, 300)
    return abs(after - before)


def _as_numbers(answer: Any) -> Answer:
    if np.ma.is_masked(answer):
        raise NoAnswer("returned a masked value")
    try:
        numbers = as_array(answer)
        if numbers.dtype == object:  # such as a Fraction, or an integer of many digits
            numbers = np.vectorize(float, otypes=[float])(numbers)
    except (TypeError, ValueError):
        raise NoAnswer(f"returned {type(answer).__name__}, not real numbers") from None
    if not is_real(numbers.dtype):
        kind = numbers.dtype.name if hasattr(answer, "dtype") else type(answer).__name__
        raise NoAnswer(f"returned {kind}, not real numbers")
    if not numbers.size:
        raise NoAnswer("returned an empty array")
    return numbers.copy()  # the function may use its array again
