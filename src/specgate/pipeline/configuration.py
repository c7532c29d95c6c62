"""Read the workflow's config: the shipped file, with whatever the user lays over it."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from specgate.errors import UserError
from specgate.settings import Settings, changed_keys, validate

Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML mapping. A key given twice is an error, as YAML would silently drop the first."""
    try:
        content = path.read_bytes()
        for key, line in _repeated_keys(yaml.compose(content, Loader)):
            raise UserError(f"{path}, line {line}: {key} is given twice; join the two")
        mapping = yaml.load(content, Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        text = "".join(content.decode(errors="replace").splitlines()[line : line + 1])
        raise UserError(f"{path}, line {line + 1}: not YAML: {error.problem} in {text!r}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not UTF-8 text; save it as that") from None
    if not isinstance(mapping, dict | None):
        raise UserError(f"{path} should hold keys and values")
    return mapping or {}


def _repeated_keys(node: yaml.Node | None) -> Iterator[tuple[str, int]]:
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if str(key.value) in seen:
            yield key.value, key.start_mark.line + 1
        seen.add(str(key.value))
        yield from _repeated_keys(value)


def layered_settings(home: Path, layers: Iterable[Mapping[str, Any]]) -> Settings:
    """The config of the workflow in `home`, with each layer merged over it in turn."""
    config = read_yaml(home / "config" / "config.yaml")
    for layer in layers:
        config = _merged(config, layer)
    return validate(config)


def _merged(base: Any, layer: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(layer, Mapping)):
        return layer
    return {**base, **{key: _merged(base.get(key), value) for key, value in layer.items()}}


def load_settings(workflow: Any) -> Settings:
    """Snakemake's config, validated. A fault ends the run with one line, before any job starts."""
    given = workflow.config_settings
    try:
        layers = [*map(read_yaml, given.configfiles), dict(given.config or {})]
        return layered_settings(Path(workflow.basedir), layers)
    except (UserError, OSError) as error:
        sys.exit(f"specgate: {error}")


def departures_from_the_paper(settings: Settings, paper: Path) -> list[str]:
    """The dotted keys whose values are not the paper's."""
    return sorted(changed_keys(read_yaml(paper), settings.model_dump(mode="json")))
