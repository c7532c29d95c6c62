"""A process that imports the heavy libraries once, and forks a copy of itself for each local job.

Importing them takes longer than most jobs' own work. Only libraries are loaded ahead: a step's
code is still imported by its job, after its hash has been checked. SPECGATE_WARM=0 turns this off.

    python -m specgate.pipeline.warm LISTENING_DESCRIPTOR
"""

import atexit
import gc
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

from specgate.pipeline.supervisor import ADDRESS_VARIABLE, ONE_BLAS_THREAD, run_step, supervise

SWITCH_VARIABLE = "SPECGATE_WARM"
LIBRARIES = [
    "netCDF4",
    "numpy.random",
    "xarray",
    "matplotlib.figure",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "specgate.pipeline.execution",
]


@cache
def start() -> None:
    """Start the process for the jobs that this one launches. It ends when this one does."""
    # Elsewhere than on Linux, system libraries do not survive a fork.
    if sys.platform != "linux" or os.environ.get(SWITCH_VARIABLE) in ("0", "off", "no", "false"):
        return
    address = Path(tempfile.mkdtemp(prefix="specgate-"), "socket")  # only its owner can enter
    atexit.register(shutil.rmtree, address.parent, ignore_errors=True)
    if len(bytes(address)) > 107:  # all that an address has room for
        return
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen(socket.SOMAXCONN)
        os.environ[ADDRESS_VARIABLE] = str(address)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | ONE_BLAS_THREAD,
            process_group=0,  # out of reach of Ctrl-C, which would print a traceback
        )
    atexit.register(process.kill)  # if this process is killed instead, the pipe closes


def serve(listener: socket.socket, work: Callable[..., int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # an interrupt ends Snakemake, and so all of this
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # finished copies need no collecting
    gc.disable()
    for library in LIBRARIES:
        import_module(library)
    gc.freeze()
    while 0 not in select.select([0, listener.fileno()], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            supervise(connection, work)
        connection.close()
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), run_step)
    os._exit(0)
