"""specgate run"""

from argparse import Namespace
from pathlib import Path

from specgate.cli.parser import Commands

EXAMPLES = """\
Other arguments go to Snakemake. DIR/config.yaml overrides the default config, and is kept.

examples:
  specgate run --out results
  specgate run --out results --cores 2 paper
  specgate run --out results --configfile small.yaml --dry-run
"""


def add_to(commands: Commands) -> None:
    about = "run the workflow, with no need for a checkout"
    parser = commands.add_parser("run", help=about, description=about, epilog=EXAMPLES)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the results folder")
    parser.add_argument(
        "--configfile",
        "--configfiles",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a further config to lay on top; may be repeated",
    )
    parser.set_defaults(handler=run, passed_on=[])


def run(options: Namespace) -> int:
    from specgate.pipeline.workspace import Workspace

    return Workspace(options.out).run(options.passed_on, options.configfile)
