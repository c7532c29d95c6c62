"""The code and libraries that a step uses, found by reading its imports without running them."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

SOURCE_ROOT = Path(__file__).resolve().parents[2]

# Looking these up among all installed distributions takes longer than the rest of a parse.
DISTRIBUTIONS = {"PIL": "pillow", "cv2": "opencv-python-headless", "markdown_it": "markdown-it-py"}
# What a library computes with, whether or not the step imports it too.
BUILT_ON = {
    "matplotlib": ["numpy", "PIL"],
    "netCDF4": ["numpy"],
    "pandas": ["numpy"],
    "scipy": ["numpy"],
    "timm": ["torch", "torchvision"],
    "xarray": ["numpy", "pandas"],
}


class Fingerprint(NamedTuple):
    code: dict[str, str]
    libraries: dict[str, str]


class _Import(NamedTuple):
    module: str
    name: str | None
    alias: str | None


class _Source(NamedTuple):
    sha256: str
    imports: list[_Import]
    only_reexports: bool


def fingerprint(modules: Iterable[str], roots: tuple[Path, ...] = (SOURCE_ROOT,)) -> Fingerprint:
    """Hash `modules` and all that they import from under `roots`; version the other imports.

    An `__init__` that only re-exports is looked through, to the module that defines the name.
    """
    code: dict[str, str] = {}
    outside: set[str] = set()
    pending, seen = [_Import(module, None, None) for module in modules], set()
    while pending:
        if (wanted := pending.pop()) in seen:
            continue
        seen.add(wanted)
        if wanted.name and locate(f"{wanted.module}.{wanted.name}", roots):
            pending.append(_Import(f"{wanted.module}.{wanted.name}", None, None))
        elif (path := locate(wanted.module, roots)) is None:
            outside.add(wanted.module.partition(".")[0])
        else:
            source = _read(path, wanted.module)
            through = [item for item in source.imports if item.alias == wanted.name]
            if source.only_reexports and wanted.name and through:
                pending += through
            else:
                code[wanted.module] = source.sha256
                pending += source.imports
    outside.discard("specgate")
    outside -= sys.stdlib_module_names
    outside |= {base for name in outside for base in BUILT_ON.get(name, ())}
    libraries = dict(pair for name in outside for pair in _versions(name))
    libraries["python"] = "{}.{}".format(*sys.version_info)
    return Fingerprint(dict(sorted(code.items())), dict(sorted(libraries.items())))


@cache
def locate(module: str, roots: tuple[Path, ...] = (SOURCE_ROOT,)) -> Path | None:
    """The source file of `module`, if it lies under one of `roots`."""
    parts = module.split(".")
    for root in roots:
        # Once installed, specgate shares its root with every library.
        if root != SOURCE_ROOT or parts[0] == "specgate":
            base = root.joinpath(*parts)
            for path in (base / "__init__.py", base.with_name(f"{base.name}.py")):
                if path.is_file():
                    return path
    return None


@cache
def _read(path: Path, module: str) -> _Source:
    content = path.read_bytes()
    tree, is_package = ast.parse(content, path), path.name == "__init__.py"
    package = module.split(".")[: None if is_package else -1]
    return _Source(
        hashlib.sha256(content).hexdigest(),
        list(_imports(tree.body, package)),
        is_package and all(map(_defines_nothing, tree.body)),
    )


def _imports(statements: Iterable[ast.AST], package: list[str]) -> Iterator[_Import]:
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (_Import(item.name, None, item.asname) for item in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            module = ".".join([*base, node.module] if node.module else base) or "__main__"
            yield from (_Import(module, item.name, item.asname or item.name) for item in node.names)
        else:
            for block in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from _imports(getattr(node, block, ()), package)


def _defines_nothing(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0]) == "__all__"
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Import | ast.ImportFrom)


@cache
def _versions(module: str) -> list[tuple[str, str]]:
    from importlib import metadata  # slow to import, and only the planner gets here

    name = DISTRIBUTIONS.get(module, module).lower()
    try:
        return [(name, metadata.version(name))]
    except metadata.PackageNotFoundError:
        providers = metadata.packages_distributions().get(module, [])
        return [(name.lower(), metadata.version(name)) for name in providers]
