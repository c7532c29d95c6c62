"""The command that Snakemake starts for each step. It hands the job on, and waits for its status.

python -m specgate.pipeline.runner RESULTS SPEC LOG THREADS
"""

import json
import os
import signal
import sys

from specgate.pipeline import supervisor


def main(root: str, spec_file: str, log: str, threads: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback
    if supervisor.UNPREPARED_VARIABLE in os.environ:
        print(supervisor.UNPREPARED, file=sys.stderr)
        return 1
    with open(spec_file, "rb") as file:  # noqa: PTH123 (importing pathlib would cost every job 5 ms)
        order = json.load(file)
    wildcards = ", ".join(f"{key}={value}" for key, value in order["wildcards"].items())
    title = f"rule {order['spec']['rule']}" + (f" ({wildcards})" if wildcards else "")
    connection = None if order["cold"] else supervisor.connect_to_warm_process()
    return supervisor.delegate(connection, title, [root, spec_file, log, threads])


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
