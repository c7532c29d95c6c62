"""A descriptor, with what it needs to be given."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from specgate import usercode
from specgate.descriptors.builtin import built_in_function
from specgate.descriptors.naming import is_built_in
from specgate.errors import UserError
from specgate.folders import innermost
from specgate.modules import input_channels, is_module
from specgate.references import parse_reference

KINDS = ("batched", "torch", "color", "reference")


@dataclass(frozen=True)
class Descriptor:
    """A function of a map, and how to call it.

    Parameters
    ----------
    function : callable
        By default it gets one (H, W) float64 array, which is its own to change. It returns a
        number, or an array such as a histogram or an embedding.
    batched : bool
        It gets a leading axis N, and returns one too.
    torch : bool
        It gets a tensor (N, 1, H, W), or (N, 3, H, W) in colour. That is float64, except that a
        module gets its own dtype and device, and runs in evaluation mode.
    color : bool
        It gets R, G, B: (H, W, 3). Otherwise a colour picture is turned to grey for it.
    reference : bool
        It is a metric of two images, and gets (original, changed).
    distance : callable, optional
        How far apart two of its values are. The default is the Euclidean distance.

    Examples
    --------
    >>> redness = Descriptor(lambda image: image[..., 0].mean(), color=True)
    """

    function: Callable[..., Any]
    _: KW_ONLY
    batched: bool = False
    torch: bool = False
    color: bool = False
    reference: bool = False
    distance: Callable[[Any, Any], float] | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise UserError(f"a descriptor must be a function, not {type(self.function).__name__}")

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


DescriptorLike: TypeAlias = str | Callable[..., Any] | Descriptor
DescriptorsLike: TypeAlias = (
    DescriptorLike | Iterable[DescriptorLike] | Mapping[str, DescriptorLike]
)


def as_descriptor(given: DescriptorLike, files: Mapping[str, Path] | None = None) -> Descriptor:
    """A built-in name, FILE.py:NAME, module:NAME, a function or a module as a `Descriptor`.

    The kind of a function is read from its signature. `files` is that of `usercode.load`.

    >>> as_descriptor(lambda original, changed: abs(original - changed).max()).reference
    True
    """
    if isinstance(given, Descriptor):
        return given
    if not isinstance(given, str):
        return _by_signature(given)
    if is_built_in(given):
        return Descriptor(built_in_function(given), batched=True)
    found = usercode.load(given, files, ours=KINDS)
    arguments = parse_reference(given).arguments
    stated: dict[str, Any] = {key: bool(arguments[key]) for key in KINDS if key in arguments}
    return replace(found if isinstance(found, Descriptor) else _by_signature(found), **stated)


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    if isinstance(function, partial) and is_module(function.func):
        function = partial(function.func.forward, *function.args, **function.keywords)  # type: ignore[attr-defined]
    try:
        return inspect.signature(function.forward if is_module(function) else function).parameters
    except (TypeError, ValueError):  # many compiled functions have no signature
        return {}


def _by_signature(function: Any) -> Descriptor:
    needed = [
        parameter
        for parameter in parameters_of(function).values()
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        and parameter.default is parameter.empty
    ]
    inner = innermost(function)
    annotation = str(needed[0].annotation) if needed else ""
    package = str(getattr(inner, "__module__", "")).partition(".")[0]
    wants_tensor = "Tensor" in annotation and "array" not in annotation.lower()
    takes_rgb = is_module(inner) and input_channels(inner) == 3
    return Descriptor(
        function,
        torch=is_module(inner) or wants_tensor or package in ("torch", "torchvision"),
        color=takes_rgb or any(parameter.name == "rgb" for parameter in needed[:1]),
        reference=len(needed) == 2,
    )
