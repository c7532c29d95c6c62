"""Keep apart the modules that users' files import from beside them.

Python has one table of modules, in which a second folder's `helper.py` would be taken for the
first's. So a folder's modules are in that table only while its code runs.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial, wraps
from importlib import invalidate_caches
from itertools import takewhile
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from specgate.references import is_installed
from specgate.state import EXCLUSIVE

MAIN_PREFIX = "specgate_user_"  # of the module that FILE.py itself becomes


class Folder:
    """The modules that the code in one folder imports from beside it."""

    def __init__(self, path: Path) -> None:
        self.modules: dict[str, ModuleType] = {}
        self._search_path = [str(path)]  # with whatever the code adds to `sys.path`
        self._stamps: dict[str, int | None] = {}
        self._inside = False
        self._elsewhere: dict[str, tuple[object, bool]] = {}
        self.names: set[str] = set()  # that could be imported from it

    @property
    def is_edited(self) -> bool:
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())

    def serve(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, made to find this folder's modules whenever it is called."""

        @wraps(function, updated=())
        def call(*arguments: Any, **keywords: Any) -> Any:
            with self.importing():
                return function(*arguments, **keywords)

        # A PyTorch module has to stay one. It gets its imports from `modules.evaluating`.
        inner = innermost(function)
        if hasattr(inner, "named_modules"):
            _FOLDER_OF[inner] = self
            return function
        _FOLDER_OF[call], _SERVED[call] = self, function
        return call

    @contextmanager
    def importing(self) -> Iterator[None]:
        with EXCLUSIVE:
            if self._inside:
                yield
                return
            hidden = {name: sys.modules.pop(name) for name in self._namesakes()}
            search_path, wrote_none = sys.path[:], sys.dont_write_bytecode
            sys.path[:0] = self._search_path
            sys.dont_write_bytecode = True  # the user's folder is not ours to write in
            sys.modules.update(self.modules)
            newest, self._inside = next(reversed(sys.modules)), True
            try:
                yield
            finally:
                self._search_path += [
                    entry for entry in sys.path if entry not in (*search_path, *self._search_path)
                ]
                if next(reversed(sys.modules)) != newest:
                    self._adopt(takewhile(newest.__ne__, reversed(list(sys.modules))))
                self.modules = {n: sys.modules.pop(n) for n in self.modules if n in sys.modules}
                sys.modules.update(hidden)
                sys.path[:], sys.dont_write_bytecode = search_path, wrote_none
                self._inside = False

    def _namesakes(self) -> list[str]:
        """The caller's own modules from elsewhere, that would be taken for this folder's."""
        clashing = set(filter(self._is_elsewhere, self.names & sys.modules.keys()))
        clashing |= self.modules.keys() & sys.modules.keys()
        return [name for name in list(sys.modules) if _top(name) in clashing] if clashing else []

    def _is_elsewhere(self, name: str) -> bool:
        module = sys.modules[name]
        if self._elsewhere.get(name, [None])[0] is not module:  # this is asked in every call
            place = _place(module)
            foreign = bool(place and not is_installed(place) and not self._holds(name, place))
            self._elsewhere[name] = module, foreign
        return self._elsewhere[name][1]

    def _adopt(self, names: Iterable[str]) -> None:
        for name in names:
            module = sys.modules.get(name)
            place = _place(module)
            if module and place and (name.startswith(MAIN_PREFIX) or self._holds(name, place)):
                self.modules[name] = module
                self._stamps[str(place)] = _stamp(str(place))

    def _holds(self, name: str, place: Path) -> bool:
        if _top(name) == "specgate" or is_installed(place):
            return False
        homes = (Path(entry).resolve() for entry in self._search_path)
        return any(
            place.is_relative_to(home) and _top(place.relative_to(home).parts[0]) == _top(name)
            for home in homes
            if place != home
        )


_FOLDERS: dict[Path, Folder] = {}
_FOLDER_OF: WeakKeyDictionary[Any, Folder] = WeakKeyDictionary()
_SERVED: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()  # each wrapper's own function


def folder_at(path: Path) -> Folder:
    """A folder's modules are imported once, and again after an edit to one of them."""
    with EXCLUSIVE:
        invalidate_caches()
        if path not in _FOLDERS or _FOLDERS[path].is_edited:
            _FOLDERS[path] = Folder(path)
        names = {entry.name.removesuffix(".py") for entry in path.glob("*")}
        _FOLDERS[path].names = set(filter(str.isidentifier, names)) - {"__main__", "specgate"}
        return _FOLDERS[path]


def innermost(function: Any) -> Any:
    """The function or module inside any partials, and inside the wrapper of `Folder.serve`."""
    if isinstance(function, partial):
        return innermost(function.func)
    if isinstance(function, FunctionType) and function in _SERVED:
        return innermost(_SERVED[function])
    return function


def imports_of(loaded: object) -> AbstractContextManager[None]:
    """Within this, a module or function from a user's file finds its own helpers."""
    with suppress(KeyError, TypeError):
        return _FOLDER_OF[loaded].importing()
    return nullcontext()


def share_imports(loaded: object, made: object) -> None:
    """Have `imports_of` serve what a loaded function has made, such as a model, too."""
    with suppress(KeyError, TypeError):
        _FOLDER_OF[made] = _FOLDER_OF[loaded]


def is_any_running() -> bool:
    """Whether some thread is within a user's code."""
    return any(folder._inside for folder in list(_FOLDERS.values()))


def _place(module: object) -> Path | None:
    """A module's file, or a namespace package's folder."""
    own = getattr(module, "__dict__", {})  # not `getattr`, which would wake a lazy module
    file = own.get("__file__") or next(iter(own.get("__path__") or ()), None)
    return Path(file).resolve() if isinstance(file, str) else None


def _stamp(file: str) -> int | None:
    with suppress(OSError):
        return Path(file).stat().st_ctime_ns
    return None


def _top(name: str) -> str:
    return name.partition(".")[0]
