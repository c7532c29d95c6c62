"""Descriptors of every kind as the solvers call them, each tried before any work is done."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import ml_dtypes
import numpy as np

from specgate.aliases import Floats
from specgate.descriptors.calling import BadAnswer
from specgate.descriptors.descriptor import Descriptor, as_descriptor
from specgate.dtypes import EPS32, EPS64
from specgate.errors import UserError
from specgate.references import parse_reference
from specgate.synthesis.equations import Goal, Reading, Undefined
from specgate.synthesis.gradients import Tracer, by_formula, formula_for
from specgate.usercode import describe_error

LOOSEST = 1e-4  # that a descriptor's rounding may make the tolerance


class Measure:
    """One descriptor. A metric of two images measures from `original`."""

    def __init__(self, name: str, given: Any, original: Floats) -> None:
        self.name, self.descriptor, self.original = name, as_descriptor(given), original
        self.calls = 0
        self._caller, self._formula = Tracer(self.descriptor), formula_for(given)
        self._traceable, self._eps = self.descriptor.torch, EPS64

    def value(self, image: Floats) -> Floats:
        """A plain call, as an audit makes it."""
        self.calls += 1
        try:
            [answer] = self._caller(image[None], self.original[None])
        except (Exception, SystemExit) as error:
            raise self._failure(error) from error
        return self._checked(answer)

    def read(self, image: Floats) -> Reading:
        """The value, and its pullback if it has one."""
        if not self._traceable:
            return Reading(self.value(image), self._formula and by_formula(self._formula, image))
        self.calls += 1
        try:
            answer, pullback = self._caller.trace(image, self.original)
        except (Exception, SystemExit) as error:
            raise self._failure(error) from error
        return Reading(self._checked(answer), pullback)

    def distance(self, a: Floats, b: Floats) -> float:
        if self.descriptor.distance is None:
            return float(np.linalg.norm(a - b))
        try:
            return abs(float(self.descriptor.distance(a.copy(), b.copy())))
        except Exception as error:
            problem = describe_error(error)
            raise UserError(f"the distance of {self.name} raised {problem}") from error

    def pose(
        self, start: Floats, noisy: Floats, target: Floats | None, tolerance: float
    ) -> tuple[Goal, Reading]:
        """The goal of taking the target's value, or of keeping the start's; and the start's.

        `noisy` is the start with a little noise, which shows how the descriptor responds.
        """
        sizes = {image.shape[:2] for image in (self.original, start, target) if image is not None}
        if self.descriptor.reference and len(sizes) > 1:
            raise UserError(
                f"{self.name} is a metric of two images, so all must have one size, "
                f"not {' and '.join(f'{h}×{w}' for h, w in sorted(sizes))}"
            )
        role = "the target"
        try:
            wanted = None if target is None else self.value(target)
            role = "the image" if target is None else "the start"
            nearby = self._try_gradient(noisy)
            reading = self.read(start)
        except Undefined as failure:
            raise UserError(f"on {role}, {failure}") from failure.__cause__
        wanted = reading.value if wanted is None else wanted
        for other in (wanted, nearby):
            if other.shape != reading.value.shape:
                raise UserError(
                    f"{self.name} returned shape {reading.value.shape} for {role}, and "
                    f"{other.shape} for another image; its values must have one shape"
                )
        return self._goal(wanted, reading.value, nearby, tolerance), reading

    def _try_gradient(self, noisy: Floats) -> Floats:
        """The value. PyTorch has no gradient for a function that detaches, counts or rounds."""
        if self._traceable:
            with suppress(Undefined, RuntimeError):
                value, pullback = self.read(noisy)
                weights = np.sqrt(np.arange(2, 2 + value.size))  # unequal, so as not to cancel
                if pullback and pullback(weights.reshape(value.shape)).any():
                    return value
            self._traceable = False
        return self.value(noisy)

    def _goal(self, wanted: Floats, at_start: Floats, nearby: Floats, tolerance: float) -> Goal:
        """Errors are over the start's mismatch; or, where that is rounding, over the value."""
        eps, values = self._eps, np.array([wanted, at_start, nearby])
        with np.errstate(over="ignore"):  # float(tensor) is a float64 with a float32's digits
            if (values.astype(np.float32) == values).all() and (values.round() != values).any():
                eps = max(eps, EPS32)
        unit, response = self.distance(at_start, wanted), self.distance(nearby, at_start)
        rounding = self.distance(wanted * (1 + 8 * eps), wanted)
        if unit <= max(self.distance(wanted * (1 + 8 * min(eps, EPS32)), wanted), 1e-11 * response):
            unit = max(float(np.linalg.norm(wanted)), response) or 1.0
        tolerance = max(tolerance, min(rounding / unit, LOOSEST))
        return Goal(self.name, self.read, self.distance, wanted, unit, tolerance)

    def _failure(self, error: BaseException) -> Undefined:
        what = error if isinstance(error, BadAnswer) else f"raised {describe_error(error)}"
        return Undefined(f"{self.name} {what}")

    def _checked(self, answer: Any) -> Floats:
        value = answer.astype(np.float64)
        if not np.isfinite(value).all():
            raise Undefined(f"{self.name} returned {value[~np.isfinite(value)].flat[0]}")
        if answer.dtype.kind not in "biu" and answer.itemsize < 8:
            self._eps = float(ml_dtypes.finfo(answer.dtype).eps)  # type: ignore[no-untyped-call]
        return value


def measures_of(given: Any, original: Floats) -> list[Measure]:
    return [Measure(name, each, original) for name, each in named(given).items()]


def named(given: Any) -> dict[str, Any]:
    """One descriptor, a list of them, or a dict of them, as a dict by name."""
    if isinstance(given, Mapping):
        found = {str(name): each for name, each in given.items()}
    else:
        found = {}
        for each in given if isinstance(given, list | tuple) else [given]:
            name = _name_of(each)
            found[f"{name} {len(found) + 1}" if name in found else name] = each
    if not found:
        raise UserError("no descriptor was given")
    return found


def plain(value: Floats) -> Any:
    """One number as a float."""
    return value if value.size > 1 else value.item()


def _name_of(given: Any) -> str:
    if isinstance(given, str):
        return parse_reference(given).name if ":" in given else given
    function = given.function if isinstance(given, Descriptor) else given
    function = getattr(function, "func", function)  # of a partial
    return getattr(function, "__name__", type(function).__name__).replace("<lambda>", "descriptor")
