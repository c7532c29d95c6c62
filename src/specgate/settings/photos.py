"""Settings of the photographs and their patches."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from specgate.settings.fields import (
    Count,
    Distinct,
    Integer,
    KeyedError,
    Name,
    NonNegative,
    Positive,
    Range,
    Section,
)

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]
Side = Annotated[Integer, Field(ge=2, le=8192)]


class Photo(Section):
    url: Annotated[str, Field(pattern=r"^https?://\S+$")]
    encoding: Literal["bz2", "pickle"]
    sha256: Sha256
    bundled_sha256: Sha256
    pixel_sha256: Sha256
    shape: Annotated[list[Side], Field(min_length=2, max_length=3)]
    columns: Range[Annotated[Integer, Field(ge=0)]]
    block: Count

    @property
    def cropped_shape(self) -> tuple[int, int]:
        return self.shape[0], self.columns[1] - self.columns[0] + 1

    @property
    def averaged_shape(self) -> tuple[int, ...]:
        return tuple(side // self.block for side in self.cropped_shape)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.shape[2:] not in ([], [3]):
            raise KeyedError("shape", "should have 3 colours or none")
        if self.columns[1] >= self.shape[1]:
            raise KeyedError("columns", f"the last column is {self.shape[1] - 1}")
        if any(side % self.block for side in self.cropped_shape):
            raise KeyedError("block", f"should divide both sides, {self.cropped_shape}")
        return self


class Photos(Section):
    source: Literal["bundled", "download"]
    timeout: Annotated[Positive, Field(le=3600)]
    retries: Annotated[Integer, Field(ge=0, le=10)]
    use: Distinct[Name]
    gray_weights: tuple[NonNegative, NonNegative, NonNegative]
    patch: Side
    images: dict[Name, Photo]

    def each(self, *keys: str) -> dict[str, dict[str, object]]:
        """These keys of each photograph in use."""
        return {name: self.images[name].model_dump(include=set(keys)) for name in self.use}

    @model_validator(mode="after")
    def _form_a_collection(self) -> Self:
        if unknown := [name for name in self.use if name not in self.images]:
            raise KeyedError("use", f"{unknown[0]} is not among photos.images")
        if not any(self.gray_weights):
            raise KeyedError("gray_weights", "should not all be zero")
        shapes = {name: self.images[name].averaged_shape for name in self.use}
        if len(set(shapes.values())) > 1:
            raise KeyedError("images", f"columns and block should give one size, not {shapes}")
        if self.patch > (side := min(shapes[self.use[0]])):
            raise KeyedError("patch", f"should be at most {side}, the averaged photographs' side")
        return self
