"""`python -m specgate` is the `specgate` command."""

import sys

from specgate.cli import main

if __name__ == "__main__":
    sys.exit(main())
