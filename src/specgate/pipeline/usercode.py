"""Find the files and libraries behind a user's function, without running it."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from specgate.errors import UserError
from specgate.provenance.fingerprint import SOURCE_ROOT, closure, fingerprint, is_installed, locate
from specgate.references import parse_reference, with_place
from specgate.settings import Settings


class UserCode(NamedTuple):
    """A step calls `specgate.usercode.load(reference, files)`."""

    reference: str  # for the step's settings; it says nothing of where the file lies
    files: dict[str, Path]
    libraries: dict[str, str]  # for the step's options, so that a new version makes it stale


def plan_code(reference: str, settings: Settings) -> UserCode:
    where = parse_reference(reference).where
    is_file = where.endswith(".py")
    root, module = _file(where, settings) if is_file else _module(where, settings)
    roots: tuple[Path, ...] = (root, SOURCE_ROOT) if root else (SOURCE_ROOT,)
    try:
        # A package of the user's may also be on PYTHONPATH, or installed in editable mode.
        while more := set(map(_own_root, closure([module], roots)[1])) - {None, *roots}:
            roots += tuple(sorted(filter(None, more)))
        code, libraries = fingerprint([module], roots)
    except SyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    files = {}
    for name in sorted(code, key=lambda name: name != module):
        path = locate(name, roots) or Path(name)
        depth = name.count(".") + 1 + (path.name == "__init__.py")
        files["/".join(path.parts[-depth:])] = path
    return UserCode(with_place(reference, f"{module}.py" if is_file else module), files, libraries)


def _file(where: str, settings: Settings) -> tuple[Path, str]:
    path = settings.locate(where)
    if not path.is_file():
        raise UserError(f"the file {where!r} does not exist")
    if locate(path.stem, (path.parent,)) != path:
        raise UserError(f"rename {where!r}: a dot, or a package of its name, hides it")
    return path.parent, path.stem


def _module(module: str, settings: Settings) -> tuple[Path | None, str]:
    """The folder that it is imported from, or None for a library, which counts by version."""
    if locate(module, (here := settings.locate("."),)):
        return here, module
    package = module.partition(".")[0]
    if find_spec(package) is None:
        raise UserError(f"there is no module {package}; for a file, write FILE.py:FUNCTION")
    return _own_root(package), module


def _own_root(package: str) -> Path | None:
    """The folder that Python would import it from, unless it is an installed library."""
    if package in (*sys.stdlib_module_names, "__main__") or not (found := find_spec(package)):
        return None
    folders = found.submodule_search_locations
    path = Path(next(iter(folders)) if folders else found.origin or "")
    return None if is_installed(path) else path.parent
