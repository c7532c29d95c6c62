"""How a config or a command names a user's code: FILE.py:NAME or module:NAME."""

import ast
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from specgate.errors import UserError

PATTERN = re.compile(r"(?P<where>.+\.py|\w+(?:\.\w+)*):(?P<name>[^\W\d]\w*)(?P<call>\(.*\))?")


class Reference(NamedTuple):
    where: str  # a file's path or a module's name
    name: str
    arguments: dict[str, Any]


def parse_reference(text: str) -> Reference:
    """Keyword arguments may follow the name. They are literals, and nothing is run.

    >>> parse_reference("skimage.feature:hog(pixels_per_cell=(16, 16))")
    Reference(where='skimage.feature', name='hog', arguments={'pixels_per_cell': (16, 16)})
    """
    if not (match := PATTERN.fullmatch(text)):
        raise UserError(f"{text!r} should be FILE.py:NAME or module:NAME")
    try:
        arguments = _keywords(match["call"]) if match["call"] else {}
    except (SyntaxError, TypeError, ValueError):
        raise UserError(f"the arguments in {text!r} should be like (size=3, color=True)") from None
    return Reference(match["where"], match["name"], arguments)


def with_place(text: str, where: str) -> str:
    """The same reference, to a file or module that is now called `where`.

    >>> with_place("code/mine.py:score(size=3)", "mine.py")
    'mine.py:score(size=3)'
    """
    return where + text.removeprefix(parse_reference(text).where)


def is_code(text: str) -> bool:
    """Whether this names a function, rather than a built-in one, a model or a folder.

    >>> is_code("nets/mine.py:build"), is_code("torchvision.models:vgg11"), is_code("org/name")
    (True, True, False)
    """
    return PATTERN.fullmatch(text) is not None


def _keywords(brackets: str) -> dict[str, Any]:
    call = ast.parse(f"f{brackets}", mode="eval").body
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise ValueError("not one call")
    if call.args or not all(keyword.arg for keyword in call.keywords):
        raise ValueError("not keywords")
    return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}


def is_installed(path: Path) -> bool:
    """Whether a module belongs to Python or to an installed library, which count by version."""
    return path.is_relative_to(Path(os.__file__).parent) or bool(
        {"site-packages", "dist-packages"} & set(path.parts)
    )
