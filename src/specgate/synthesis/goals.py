"""From a descriptor to the goal of a search. It is tried before any work is done."""

from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

from specgate.descriptors.calling import Answer, Caller, NoAnswer
from specgate.descriptors.descriptor import (
    DescriptorLike,
    DescriptorsLike,
    as_descriptor,
)
from specgate.descriptors.gradients import by_autograd, by_formula, formula_for
from specgate.descriptors.naming import by_name, by_place
from specgate.descriptors.precision import output_eps
from specgate.errors import UserError
from specgate.numeric import EPS32, EPS64, Floats
from specgate.synthesis.equations import Goal, Reading, Undefined

LOOSEST = 1e-4  # that a descriptor's rounding may make the tolerance


class Observer:
    """One descriptor, as a search calls it. A metric of two images measures from `original`."""

    def __init__(self, name: str, given: DescriptorLike, original: Floats) -> None:
        self.name, self.descriptor, self.original = name, as_descriptor(given), original
        self.calls = 0
        self._caller, self._formula = Caller(name, self.descriptor), formula_for(given)
        self._traceable = self.descriptor.torch
        self._answers: deque[Answer] = deque(maxlen=3)  # the latest, which show its precision

    def value(self, image: Floats) -> Floats:
        """A plain call, as an audit makes it."""
        self.calls += 1
        try:
            [answer] = self._caller(image[None], self.original[None])
        except NoAnswer as failure:
            raise Undefined(f"{self.name} {failure}") from failure.__cause__
        return self._checked(answer)

    def read(self, image: Floats) -> Reading:
        """The value, and its pullback if it has one."""
        if not self._traceable:
            return Reading(self.value(image), self._formula and by_formula(self._formula, image))
        self.calls += 1
        try:
            answer, pullback = by_autograd(self._caller, image, self.original)
        except NoAnswer as failure:
            raise Undefined(f"{self.name} {failure}") from failure.__cause__
        return Reading(self._checked(answer), pullback)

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
        eps = float(np.fmax(output_eps(self._answers), EPS64))
        unit, response = (
            self._caller.distance(at_start, wanted),
            self._caller.distance(nearby, at_start),
        )
        rounding = self._caller.distance(wanted * (1 + 8 * eps), wanted)
        if unit <= max(
            self._caller.distance(wanted * (1 + 8 * min(eps, EPS32)), wanted), 1e-11 * response
        ):
            unit = max(float(np.linalg.norm(wanted)), response) or 1.0
        tolerance = max(tolerance, min(rounding / unit, LOOSEST))
        return Goal(self.name, self.read, self._caller.distance, wanted, unit, tolerance)

    def _checked(self, answer: Answer) -> Floats:
        if np.isinf(answer).any():  # as decibels may be, though no equation can hold them
            raise Undefined(f"{self.name} returned inf")
        self._answers.append(answer)
        return answer.astype(np.float64)


def observers_of(given: DescriptorsLike, original: Floats) -> list[Observer]:
    named = by_name(given, "descriptor", spelling=by_place)
    return [Observer(name, each, original) for name, each in named.items()]


def plain(value: Floats) -> Any:
    """One number as a float."""
    return value if value.size > 1 else value.item()
