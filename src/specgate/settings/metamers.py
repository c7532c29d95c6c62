"""Settings of a metamer: which picture gets whose value, under which descriptors."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from specgate.settings.fields import Integer, Number, Section, Seed
from specgate.settings.studies import MAX_DESCRIPTORS, DescriptorText, Text

NOISE = "noise"


class Metamer(Section):
    target: Text
    start: Text = NOISE
    original: Text | None = None
    descriptors: list[DescriptorText] = Field(["gate"], min_length=1, max_length=MAX_DESCRIPTORS)
    grey: bool = False
    bounds: tuple[Number, Number] | None = (0.0, 1.0)
    tolerance: Annotated[Number, Field(gt=0, lt=1)] = 1e-9
    max_calls: Annotated[Integer, Field(ge=10, le=10**7)] | None = None
    seed: Seed = 0

    @property
    def pictures(self) -> dict[str, str]:
        """The files, by the part that each plays."""
        start = None if self.start == NOISE else self.start
        given = {"target": self.target, "start": start, "original": self.original}
        return {role: source for role, source in given.items() if source}

    @field_validator("descriptors")
    @classmethod
    def _each_once(cls, values: list[str]) -> list[str]:
        return list(dict.fromkeys(values))

    @field_validator("bounds", mode="before")
    @classmethod
    def _none_in_words(cls, bounds: Any) -> Any:
        return None if bounds in ("null", "none") else bounds  # --config values arrive as strings

    @field_validator("bounds")
    @classmethod
    def _low_then_high(cls, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        if bounds and bounds[0] >= bounds[1]:
            raise ValueError("should be a low end and then a higher one")
        return bounds
