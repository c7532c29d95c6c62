"""A user's own descriptor, kept from harming the maps or the other descriptors."""

import math
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from specgate.aliases import Floats
from specgate.descriptors.panel import Readings
from specgate.errors import UserError

MAX_MESSAGE = 200


class Custom:
    """A panel of one function, from a 2-D array to a number.

    >>> Custom("corner", lambda F: 1 // int(F[0, 0]))(np.array([[[1.0]], [[0.0]]])).failures
    ['', 'raised ZeroDivisionError: integer division or modulo by zero']
    """

    foreign = True

    def __init__(self, name: str, function: Callable[[Floats], Any]) -> None:
        self.names, self._function = [name], function

    def __call__(self, maps: Floats) -> Readings:
        with _silenced():
            readings = [self._read(F) for F in maps]
        values = np.array([value for value, _ in readings]).reshape(-1, 1)
        return Readings(values, [failure for _, failure in readings])

    def _read(self, F: Floats) -> tuple[float, str]:
        try:
            answer = self._function(F.copy())
            # Arrays and tensors of every library, and NumPy's scalars, have `item`.
            if (shape := tuple(getattr(answer, "shape", ()))) != ():
                return math.nan, f"returned an array of shape {shape}, not one number"
            if np.ma.is_masked(answer):
                return math.nan, "returned a masked value"
            number = answer.item() if hasattr(answer, "item") else answer
            if not hasattr(number, "__float__"):
                return math.nan, f"returned {type(number).__name__}, not a real number"
            value = float(number)
        except (Exception, SystemExit) as error:
            return math.nan, f"raised {_describe(error)}"
        return (value, "") if math.isfinite(value) else (math.nan, f"returned {value}")


def load(name: str, module: str, function: str, files: Mapping[str, Path] | None = None) -> Custom:
    """`module` is a module's name, or the label of a file among `files`.

    `files` holds the user's code, labelled by its paths from the folder that it is imported from.
    """
    files = files or {}
    sys.dont_write_bytecode = True  # the user's folder is not ours to write in
    for label, path in list(files.items())[:1]:
        sys.path.insert(0, str(path.absolute().parents[label.count("/")]))
    try:
        with _silenced():
            code = _run(files[module]) if module in files else import_module(module)
    except (Exception, SystemExit) as error:
        raise UserError(f"importing {module} raised {_describe(error)}") from error
    if not callable(found := getattr(code, function, None)):
        own = [k for k, v in vars(code).items() if getattr(v, "__module__", "") == code.__name__]
        choice = f"; it defines {', '.join(own[:20])}" if own else ""
        raise UserError(f"{module} has no function {function}{choice}")
    return Custom(name, found)


def _run(path: Path) -> ModuleType:
    # Not by import: the file may share a loaded module's name, or have bytecode that is stale.
    module = sys.modules["specgate_descriptor"] = ModuleType("specgate_descriptor")
    module.__file__ = str(path.absolute())
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


@contextmanager
def _silenced() -> Iterator[None]:
    """A descriptor is called many thousands of times, and would print or warn as often."""
    with (
        Path(os.devnull).open("w", errors="replace") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        warnings.catch_warnings(action="ignore"),
        chdir(Path.cwd()),  # and back again, if the user's code moves
    ):
        yield


def _describe(error: BaseException) -> str:
    message = " ".join(str(error).replace("\0", " ").split())[:MAX_MESSAGE]
    text = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return text.encode(errors="backslashreplace").decode()
