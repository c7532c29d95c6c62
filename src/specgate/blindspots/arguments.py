"""The descriptors and transformations that a caller names, in the forms that an audit uses."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from specgate.blindspots.cases import as_transformation
from specgate.descriptors.builtin import BuiltIn
from specgate.descriptors.custom import Custom
from specgate.descriptors.descriptor import Descriptor, as_descriptor
from specgate.descriptors.group import Group
from specgate.errors import UserError
from specgate.references import parse_reference
from specgate.settings.studies import BUILT_IN, PLACE_COLUMNS
from specgate.transforms.transformation import Transformation
from specgate.usercode import load


def descriptor_groups(given: Any) -> tuple[list[str], list[Group]]:
    """The descriptors' names in the order given, and the groups that they are measured in."""
    named = _by_name(BUILT_IN if given is None else given, "descriptor", PLACE_COLUMNS)
    built_in = {name: each for name, each in named.items() if _is_built_in(each)}
    groups: list[Group] = [BuiltIn(built_in)] if built_in else []
    for name, each in named.items():
        if name not in built_in:
            groups.append(Custom(name, as_descriptor(each)))
    return list(named), groups


def named_transformations(given: Any, color: bool) -> dict[str, Transformation]:
    named = _by_name(given, "transformation", ["none"])
    loaded = {
        name: load(each) if isinstance(each, str) and ":" in each else each
        for name, each in named.items()
    }
    return {name: as_transformation(each, color) for name, each in loaded.items()}


def _is_built_in(given: Any) -> bool:
    return isinstance(given, str) and ":" not in given


def _by_name(given: Any, noun: str, reserved: Iterable[str]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        named = {str(name): each for name, each in given.items()}
        if taken := [name for name in named if name in reserved]:
            raise UserError(f"a {noun} cannot be called {taken[0]!r}, which the tables use")
    else:
        single = isinstance(given, str | Transformation) or callable(given)
        named = {}
        for each in [given] if single else given:
            if _is_built_in(each) and named.get(each) == each:
                continue
            stem = name = _name_of(each)
            number = 1
            while name in named or name in reserved:
                number += 1
                name = f"{stem}_{number}"
            named[name] = each
    if not named:
        raise UserError(f"give at least one {noun}, or None for the built-in ones")
    return named


def _name_of(given: Any) -> str:
    if isinstance(given, str):
        return parse_reference(given).name if ":" in given else given
    if isinstance(given, Descriptor | Transformation):
        return _name_of(given.function)
    if isinstance(given, partial):
        return _name_of(given.func)
    return str(getattr(given, "__name__", type(given).__name__)).strip("<>")
