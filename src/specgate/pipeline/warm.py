"""A process that imports the heavy libraries once, and forks a copy of itself for each local job.

Importing them takes longer than most jobs' own work. Only libraries are loaded ahead: a step's
code is still imported by its job, after the runner has checked its hash.

    python -m specgate.pipeline.warm LISTENING_DESCRIPTOR
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

ADDRESS_VARIABLE = "SPECGATE_WARM"
LIBRARIES = [
    "netCDF4",
    "numpy.random",
    "xarray",
    "matplotlib.figure",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
]
# BLAS's own threads would make the bytes depend on the cores.
ONE_BLAS_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def start() -> subprocess.Popen[bytes] | None:
    """Start the process for the jobs that this one launches. It ends when this one does."""
    address = Path(tempfile.mkdtemp(prefix="specgate-"), "socket")  # only its owner can enter
    # Elsewhere, system libraries do not survive a fork. An address has room for 107 bytes.
    if sys.platform != "linux" or len(bytes(address)) > 107:
        address.parent.rmdir()
        return None
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen(socket.SOMAXCONN)
        os.environ[ADDRESS_VARIABLE] = str(address)
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | ONE_BLAS_THREAD,
        )


def delegate(arguments: list[str]) -> int | None:
    """Have a warm copy run the job, and return its exit status; None if there is no such copy."""
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(os.environ.get(ADDRESS_VARIABLE, os.devnull)):
            return None
        socket.send_fds(connection, [b"\n"], [1, 2])
        connection.sendall(json.dumps([arguments, dict(os.environ)]).encode() + b"\n")
        if status := connection.recv(1):
            return status[0]
    print("specgate: a job was killed; it may have run out of memory", file=sys.stderr)
    return 1


def serve(listener: socket.socket, run_job: Callable[..., int]) -> None:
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
            _work(connection, run_job)
        connection.close()
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


def _work(connection: socket.socket, run_job: Callable[..., int]) -> None:
    """Take the place of the process that asked, and end if it is killed."""
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number, theirs in enumerate(socket.recv_fds(connection, 1, 2)[1], start=1):
            os.dup2(theirs, number)
        arguments, environment = json.loads(connection.makefile("rb").readline())
        os.environ.update(environment)
        threading.Thread(target=lambda: connection.recv(1) or os._exit(1), daemon=True).start()
        status = run_job(*arguments)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        try:
            sys.stdout.flush()
            connection.send(bytes([status]))
        finally:
            os._exit(status)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), import_module("specgate.pipeline.runner").main)
    os._exit(0)
