"""specgate compare"""

import argparse
import json
import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from specgate.cli.naming import unused_name
from specgate.cli.parser import Commands

EXAMPLES = """\
X and Y are .npy, .npz, netCDF, safetensors or CSV files with a row for each stimulus. FILE:NAME
picks one array; without it, every array in the file is compared.

examples:
  specgate compare before.npy after.npy
  specgate compare model.safetensors:layer3 recordings.csv -b 0 --json
  specgate compare first_run.npz second_run.npz --out comparison
"""
TABLE_OPTIONS: dict[str, dict[str, Any]] = {
    "header": {"choices": ["yes", "no"], "help": "whether the first row names the columns"},
    "index": {"type": int, "metavar": "N", "help": "how many leading columns label the stimuli"},
    "delimiter": {"metavar": "SIGN", "help": "what parts the cells"},
    "decimal": {"metavar": "SIGN", "help": "the decimal mark, a point or a comma"},
}


def add_to(commands: Commands) -> None:
    about = "say whether linear readouts can tell two representations apart"
    parser = commands.add_parser("compare", help=about, description=about, epilog=EXAMPLES)
    parser.add_argument("x", metavar="X", help="FILE or FILE:NAME")
    parser.add_argument("y", metavar="Y", help="likewise")
    parser.add_argument("-a", "--a", type=float, help="weight of the covariance (default: 1)")
    parser.add_argument("-b", "--b", type=float, help="the ridge; 0 is CCA (default: 0.01)")
    parser.add_argument(
        "--tolerance", type=float, help="largest relative residual of a match (default: rounding)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, for programs")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="save the witness, a figure and a report here"
    )
    parser.add_argument("--name", help="its name in DIR/comparisons/ (default: after X and Y)")
    tables = parser.add_argument_group(
        "ambiguous CSV files", "For one side alone, write --x-header, --y-index and so on."
    )
    for option, spec in TABLE_OPTIONS.items():
        tables.add_argument(f"--{option}", **spec)
        for side in "xy":
            tables.add_argument(f"--{side}-{option}", **spec).help = argparse.SUPPRESS
    parser.set_defaults(handler=compare)


def compare(options: Namespace) -> int:
    from specgate.report.comparison import as_json, in_words

    given = {key: value for key, value in vars(options).items() if value is not None}
    entry = {key: value for key, value in given.items() if key in ("x", "y", "a", "b", "tolerance")}
    for side in "xy":
        table = {key: given.get(f"{side}_{key}", given.get(key)) for key in TABLE_OPTIONS}
        if table := {key: value for key, value in table.items() if value is not None}:
            entry[f"{side}_table"] = table
    if options.out:
        from specgate.store import open_dataset

        folder = _in_workflow(entry, options.out, options.name)
        found = open_dataset(folder / "comparison.nc")
    else:
        found = _at_once(entry)
    print(json.dumps(as_json(found), indent=1) if options.json else "\n".join(in_words(found)))
    if options.out:
        print(f"\nSee {folder / 'report.html'}", file=sys.stderr if options.json else sys.stdout)
    return 0


def _job(entry: dict[str, Any]) -> tuple[dict[str, Path], dict[str, Any]]:
    from specgate.pipeline.comparisons import comparison_job
    from specgate.settings.model import validate_section
    from specgate.settings.readouts import Comparison

    return comparison_job(validate_section(Comparison, entry), Path)


def _at_once(entry: dict[str, Any]) -> Any:
    from specgate.experiments.comparison import run

    files, settings = _job(entry)
    with redirect_stdout(sys.stderr):  # where the progress bar goes
        return run(files=files, **settings)["comparison"]


def _in_workflow(entry: dict[str, Any], out: Path, name: str | None) -> Path:
    """Build the comparison, in place of an earlier one of the same arrays. Return its folder."""
    from specgate.pipeline.workspace import Workspace

    _, settings = _job(entry)  # which names a mistake as the user typed it
    workspace = Workspace(out)
    paths = {side: workspace.config_path(entry[side]) for side in "xy"}
    known = workspace.config.get("comparisons") or {}
    same = (key for key, other in known.items() if other and paths.items() <= other.items())
    arrays = [settings["sides"][side]["arrays"][0] for side in "xy"]
    parts = [f"{Path(label).stem} {array or ''}" for label, array in arrays]
    name = name or next(same, None) or unused_name(parts, known, "comparison")
    workspace.define("comparisons", name, entry | paths)
    workspace.build([f"comparisons/{name}/report.html"])
    return out / "comparisons" / name
