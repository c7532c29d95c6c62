"""From a comparison in the config to the arguments of its step."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from specgate.errors import UserError
from specgate.settings.readouts import Comparison
from specgate.sources.formats.names import split_source


def comparison_job(
    comparison: Comparison, locate: Callable[[str], Path]
) -> tuple[dict[str, Path], dict[str, Any]]:
    """Its outside files and its settings. Neither label nor setting says where a file lies."""
    files, sides = {}, {}
    for side in "xy":
        arrays = []
        for i, source in enumerate(getattr(comparison, side)):
            path, name = split_source(locate(source))
            if not path.is_file():
                raise UserError(f"{path} is not a file")
            files[label := f"{side}{i}/{path.name}"] = path
            arrays.append((label, name))
        table = getattr(comparison, f"{side}_table").model_dump(exclude_none=True)
        sides[side] = {"arrays": arrays, "table": table}
    return files, {"sides": sides, **comparison.model_dump(include={"a", "b", "tolerance"})}
