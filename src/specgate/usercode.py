"""Load a user's function from FILE.py:NAME or module:NAME, and keep it quiet while it runs."""

import atexit
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

from specgate.errors import UserError
from specgate.references import parse_reference

MAX_MESSAGE = 200
MOST_LISTED = 20


def load(reference: str, files: Mapping[str, Path] | None = None) -> Any:
    """The object that `reference` names. Arguments in brackets after the name are the caller's.

    A job passes `files`: the user's code, labelled by its paths from the folder that it is imported
    from. That folder then stays on `sys.path`, for imports inside functions. Without `files`,
    `sys.path` is left as it was.

    >>> load("math:sqrt")(4)
    2.0
    """
    where, name, _ = parse_reference(reference)
    if files:
        _import_from(where, files)
    try:
        with silenced():
            if where.endswith(".py"):
                module = _run(files[where] if files else Path(where))
            else:
                module = import_module(where)
    except (Exception, SystemExit) as error:
        raise UserError(f"importing {where} raised {describe_error(error)}") from error
    if not hasattr(module, name):
        own = [key for key, value in vars(module).items() if _defined_in(module, value)]
        choice = f"; it defines {', '.join(own[:MOST_LISTED])}" if own else ""
        raise UserError(f"{where} has no function {name}{choice}")
    return getattr(module, name)


def _defined_in(module: ModuleType, value: object) -> bool:
    return getattr(value, "__module__", "") == module.__name__


def _import_from(where: str, files: Mapping[str, Path]) -> None:
    label = where if where in files else next(iter(files))
    folder = files[label].absolute().parents[label.count("/")]
    sys.dont_write_bytecode = True  # the user's folder is not ours to write in
    sys.path.insert(0, str(folder))


def _run(path: Path) -> ModuleType:
    # Not by import: the file may share a loaded module's name, or have bytecode that is stale.
    code = compile(path.read_bytes(), path, "exec")
    module = ModuleType(f"specgate_user_{path.stem}")
    module.__file__ = str(path.absolute())
    sys.modules[module.__name__] = module  # where pickle and dataclasses look for it
    folder, wrote_none = str(path.absolute().parent), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    try:
        exec(code, vars(module))
    finally:
        sys.dont_write_bytecode = wrote_none
        if folder in sys.path:
            sys.path.remove(folder)
    return module


@contextmanager
def silenced() -> Iterator[None]:
    """A descriptor is called many thousands of times, and would print or warn as often."""
    if _nowhere().closed:  # by the user's code
        _nowhere.cache_clear()
    folder = os.getcwd()  # noqa: PTH109
    try:
        with (
            redirect_stdout(_nowhere()),
            redirect_stderr(_nowhere()),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        os.chdir(folder)  # if the user's code has moved


@cache
def _nowhere() -> TextIO:
    """Opened once, since that takes as long as a quick descriptor does."""
    file = Path(os.devnull).open("w", errors="replace")  # noqa: SIM115
    atexit.register(file.close)
    return file


def describe_error(error: BaseException) -> str:
    """One short line that any file can hold.

    >>> describe_error(ValueError("too\\nsmall"))
    'ValueError: too small'
    """
    message = " ".join(str(error).replace("\0", " ").split())[:MAX_MESSAGE]
    text = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return text.encode(errors="backslashreplace").decode()
