"""specgate trace"""

import json
from argparse import Namespace
from pathlib import Path

from specgate.cli.parser import Commands
from specgate.provenance.records import Results
from specgate.provenance.trace import lineage, tree_lines

EXAMPLES = """\
examples:
  specgate trace results/figures/figure5_photographs.png
  specgate trace results/claims.csv --json

Whether your own pictures and code have changed since, `specgate verify` tells.
"""


def add_to(commands: Commands) -> None:
    about = "show how an output was made, back to its seeds and source files"
    parser = commands.add_parser("trace", help=about, description=about, epilog=EXAMPLES)
    parser.add_argument("file", type=Path, metavar="FILE", help="any output of the workflow")
    parser.add_argument("--json", action="store_true", help="print the full records, for programs")
    parser.set_defaults(handler=trace)


def trace(options: Namespace) -> int:
    tree = lineage(*Results.holding(options.file))
    print(json.dumps(tree, indent=1) if options.json else "\n".join(tree_lines(tree)))
    return 0
