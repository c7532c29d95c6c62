"""The base model and the kinds of value that the config holds."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

MAX_LIST = 100
T = TypeVar("T")


class Section(BaseModel):
    """Numbers may arrive as strings, as YAML's `1e-3` and nested `--config` values do."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("should not repeat a value")
    return values


def _without_nulls(entries: Any) -> Any:
    nulls = (None, "null")  # nested --config values arrive as strings
    if isinstance(entries, dict):
        return {str(name): entry for name, entry in entries.items() if entry not in nulls}
    return {} if entries in nulls else entries


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("should give the low end first")
    return pair


Integer = Annotated[int, BeforeValidator(_not_boolean)]
Number = Annotated[float, BeforeValidator(_not_boolean), Field(ge=-1e100, le=1e100)]
Count = Annotated[Integer, Field(ge=1)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
# With these limits, every seed that follows from them fits an int64.
Seed = Annotated[Integer, Field(ge=0, le=2**62)]
Stride = Annotated[Count, Field(le=10**9)]
# It becomes part of a path, and a Snakemake wildcard.
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=64)]

Distinct = Annotated[list[T], Field(min_length=1, max_length=MAX_LIST), AfterValidator(_distinct)]
# A further config file cannot remove a key, so an entry of null removes it.
Named = Annotated[dict[Name, T], BeforeValidator(_without_nulls)]
Range = Annotated[tuple[T, T], AfterValidator(_ordered)]


def check_stride(section: Section, count_key: str, stride_key: str) -> None:
    """Refuse a count so large that one map's seeds would run into the next one's."""
    count, stride = getattr(section, count_key), getattr(section, stride_key)
    if count > stride:
        raise KeyedError(
            count_key,
            f"{count} is more than {stride_key} ({stride}), so seeds would collide; "
            f"lower it or raise {stride_key}",
        )


class KeyedError(ValueError):
    """A fault that involves several keys, and names the one to change first."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key
