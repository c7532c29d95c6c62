"""specgate diff"""

import json
from argparse import Namespace
from pathlib import Path

from specgate.cli.parser import Commands

EXAMPLES = """\
It reads the two folders and changes nothing.

examples:
  specgate run --out other paper --config 'noise={seed: 7}'
  specgate diff results other
  specgate diff results "a colleague's results" --json
"""


def add_to(commands: Commands) -> None:
    about = "show what differs between two results folders, and by how much each number moved"
    parser = commands.add_parser("diff", help=about, description=about, epilog=EXAMPLES)
    parser.add_argument("old", type=Path, metavar="OLD", help="a results folder")
    parser.add_argument("new", type=Path, metavar="NEW", help="another")
    parser.add_argument("--json", action="store_true", help="print it in full, for programs")
    parser.set_defaults(handler=diff)


def diff(options: Namespace) -> int:
    from specgate.provenance import diff as differences
    from specgate.provenance import diff_text

    found = differences.diff(options.old, options.new)
    print(json.dumps(found, indent=1) if options.json else "\n".join(diff_text.lines(found)))
    return 0
