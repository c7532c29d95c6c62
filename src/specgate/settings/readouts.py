"""Settings of the experiments on linear readouts, and of users' comparisons."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from specgate.settings.fields import (
    Count,
    Distinct,
    Integer,
    KeyedError,
    NonNegative,
    Positive,
    Section,
    Seed,
)

Sources = Annotated[Distinct[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class ReadoutClaim(Section):
    stimuli: Annotated[Count, Field(le=1000)]  # the experiment forms whole kernels, as a check
    features: Annotated[Integer, Field(ge=2)]
    realizations: Annotated[Count, Field(le=1000)]
    ridges: Distinct[NonNegative]
    tasks: Annotated[Integer, Field(ge=2, le=20_000)]
    seed: Seed

    @model_validator(mode="after")
    def _leaves_room_to_differ(self) -> Self:
        if self.stimuli < self.features + 3:
            raise KeyedError("stimuli", "should exceed features by 3, or CCA's verdict is vacuous")
        return self


class SideBySide(Section):
    ridge: Positive
    gain: Positive
    offset: Positive
    tolerance: Positive
    seed: Seed


class TableLayout(Section):
    """What a CSV file leaves ambiguous."""

    header: bool | None = None
    index: Annotated[Integer, Field(ge=0)] | None = None
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None


class Comparison(Section):
    x: Sources
    y: Sources
    a: NonNegative = 1.0
    b: Annotated[float, Field(ge=0)] = 0.01  # in units of variance, so of any size
    tolerance: NonNegative | None = None
    x_table: TableLayout = Field(default_factory=TableLayout)
    y_table: TableLayout = Field(default_factory=TableLayout)

    @model_validator(mode="after")
    def _is_a_readout(self) -> Self:
        if self.a == self.b == 0:
            raise KeyedError("b", "a and b cannot both be zero")
        return self
