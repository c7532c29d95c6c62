"""Settings of a study: whose maps are audited, and with which descriptors."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from specgate.settings.fields import Count, Integer, KeyedError, Section, Seed

BUILT_IN = (
    "gate",
    "gate_uncentered",
    "participation",
    "difference_energy",
    "mean",
    "max",
    "std",
    "dct_0_1",
    "dct_1_1",
    "stable_rank",
    "effective_rank",
    "kurtosis",
    "active_fraction",
)
DCT = re.compile(r"dct_(\d{1,4})_(\d{1,4})")
MAX_DESCRIPTORS = 40
MAX_SAMPLE = 10_000
MAX_CROP = 2048


def _descriptor(text: str) -> str:
    where, _, function = text.rpartition(":")
    importable = where.endswith(".py") or all(map(str.isidentifier, where.split(".")))
    if text in BUILT_IN or DCT.fullmatch(text) or (importable and function.isidentifier()):
        return text
    raise ValueError(
        f"should be FILE.py:FUNCTION, module:function, dct_U_V or one of {', '.join(BUILT_IN)}"
    )


def _layout(text: str) -> str:
    letters = text.upper()
    if not re.fullmatch("[A-Z]+", letters) or len({*letters, *"HW"}) != len(letters):
        raise ValueError("should have a letter for each axis, H and W among them, as in NCHW")
    return letters


Descriptor = Annotated[str, AfterValidator(_descriptor)]
Text = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


class Study(Section):
    sources: list[Text] = Field([])
    collection: Literal["patches", "photos", "generated"] | None = None
    descriptors: list[Descriptor] = Field([], max_length=MAX_DESCRIPTORS)
    patch: Annotated[Integer, Field(ge=2)] | None = None
    layout: Annotated[str, AfterValidator(_layout)] | None = None
    model: Text | None = None
    layers: list[Text] = Field([])
    sample: Annotated[Count, Field(le=MAX_SAMPLE)] | None = None
    crop: Annotated[Integer, Field(ge=2, le=MAX_CROP)] = 256
    seed: Seed = 20250914

    @property
    def built_in(self) -> list[str]:
        """The built-in descriptors that are named, or all of them if none is."""
        return [name for name in self.descriptors if ":" not in name] or list(BUILT_IN)

    @property
    def custom(self) -> list[str]:
        return [name for name in self.descriptors if ":" in name]

    @field_validator("sources", "descriptors", "layers")
    @classmethod
    def _each_once(cls, values: list[str]) -> list[str]:
        return list(dict.fromkeys(values))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.sources) == bool(self.collection):
            raise KeyedError("sources", "give either sources or a collection")
        if self.layers and not self.model:
            raise KeyedError("layers", "a layer needs a model")
        if self.model and (self.collection or self.patch or self.layout):
            raise KeyedError("model", "takes whole images, so no collection, patch or layout")
        return self
