"""Jobs that run in forks of the warm process."""

import os
import select
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from specgate.pipeline import warm

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs start cold elsewhere")
SERVER = """
import os, socket, sys, time
from specgate.pipeline import warm

def job(action):
    print(os.getpid(), os.environ["NOTE"], flush=True)
    return {"fail": lambda: 3, "raise": lambda: 1 / 0, "wait": lambda: time.sleep(60)}[action]()

warm.LIBRARIES.clear()
listener = socket.socket(socket.AF_UNIX)
listener.bind("private/socket")
listener.listen()
print(flush=True)
warm.serve(listener, job)
"""
CLIENT = "import sys; from specgate.pipeline import warm; sys.exit(warm.delegate(sys.argv[1:]))"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def start_job(tmp_path):
    (tmp_path / "private").mkdir()
    variables = os.environ | {warm.ADDRESS_VARIABLE: "private/socket", "NOTE": "passed"}

    def start(action):
        command = [sys.executable, "-c", CLIENT, action]
        job = subprocess.Popen(command, cwd=tmp_path, env=variables, **PIPES)
        worker, note = job.stdout.readline().split()
        assert note == "passed"
        return job, int(worker)

    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, **PIPES) as server:
        server.stdout.readline()
        with closing(server.stdin):
            yield start
        assert server.wait(30) == 0
    assert not (tmp_path / "private").exists()


def test_a_jobs_status_and_traceback_come_back(start_job):
    assert start_job("fail")[0].wait() == 3
    job, _ = start_job("raise")
    assert "ZeroDivisionError" in job.communicate()[1]
    assert job.returncode == 1


def test_killing_either_side_ends_the_other(start_job):
    job, worker = start_job("wait")
    os.kill(worker, signal.SIGKILL)
    assert "a job was killed" in job.communicate()[1]
    assert job.returncode == 1

    job, _ = start_job("wait")
    job.kill()
    # The worker holds the job's standard output, which therefore closes only when it has ended.
    assert select.select([job.stdout], [], [], 30)[0]
    assert job.communicate()[0] == ""


def test_without_a_warm_process_a_job_runs_itself(monkeypatch, tmp_path):
    monkeypatch.delenv(warm.ADDRESS_VARIABLE, raising=False)
    assert warm.delegate([]) is None
    monkeypatch.setenv(warm.ADDRESS_VARIABLE, "gone")
    assert warm.delegate([]) is None
