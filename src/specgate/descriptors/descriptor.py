"""A descriptor, with what it needs to be given."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from specgate import usercode
from specgate.errors import UserError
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


def as_descriptor(given: Any, files: Mapping[str, Path] | None = None) -> Descriptor:
    """A built-in name, FILE.py:NAME, module:NAME, a function or a module as a `Descriptor`.

    The kind of a function is read from its signature. `files` is that of `usercode.load`.

    >>> as_descriptor(lambda original, changed: abs(original - changed).max()).reference
    True
    """
    if isinstance(given, Descriptor):
        return given
    if not isinstance(given, str):
        return _by_signature(given)
    if ":" in given:
        return _with_arguments(usercode.load(given, files), parse_reference(given).arguments)
    from specgate.descriptors.builtin import built_in_function

    return Descriptor(built_in_function(given), batched=True)


def is_module(function: object) -> bool:
    torch = sys.modules.get("torch")  # a module cannot exist before torch is imported
    return torch is not None and isinstance(function, torch.nn.Module)


def parameters_of(function: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function.forward if is_module(function) else function).parameters
    except (TypeError, ValueError):  # many compiled functions have no signature
        return {}


def _with_arguments(found: Any, arguments: dict[str, Any]) -> Descriptor:
    """Arguments that name a kind are ours, and the others go to the function."""
    kinds = {key: bool(value) for key, value in arguments.items() if key in KINDS}
    others = {key: value for key, value in arguments.items() if key not in KINDS}
    if inspect.isclass(found) and "__call__" in dir(found):
        try:
            found, others = found(**others), {}
        except Exception as error:
            problem = usercode.describe_error(error)
            raise UserError(f"making a {found.__name__} raised {problem}") from error
    descriptor = found if isinstance(found, Descriptor) else _by_signature(found, others)
    function = partial(descriptor.function, **others) if others else descriptor.function
    return replace(descriptor, function=function, **kinds)  # type: ignore[arg-type]


def _by_signature(function: Any, bound: Mapping[str, Any] | None = None) -> Descriptor:
    needed = [
        parameter
        for name, parameter in parameters_of(function).items()
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
        and parameter.default is parameter.empty
        and name not in (bound or {})
    ]
    annotation = str(needed[0].annotation) if needed else ""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    wants_tensor = "Tensor" in annotation and "array" not in annotation.lower()
    return Descriptor(
        function,
        torch=is_module(function) or wants_tensor or package in ("torch", "torchvision"),
        color=_first_channels(function) == 3 or any(p.name == "rgb" for p in needed[:1]),
        reference=len(needed) == 2,
    )


def _first_channels(function: Any) -> int | None:
    """How many channels a module's first convolution takes."""
    layers = function.modules() if is_module(function) else ()
    return next((layer.in_channels for layer in layers if hasattr(layer, "in_channels")), None)
