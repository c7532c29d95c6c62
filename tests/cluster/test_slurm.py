"""The SLURM profile on a real, private, one-node cluster."""

import os
from pathlib import Path

import pytest

from checkout import Checkout

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        os.environ.get("SPECGATE_TEST_SLURM") != "1",
        reason="opt in with SPECGATE_TEST_SLURM=1; docs/cluster.md says what it needs",
    ),
]
NAMESPACES = ["unshare", "--net", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child"]
# This cluster keeps no accounts, and answers at once.
OPTIONS = """--profile profiles/slurm --slurm-no-account --slurm-status-command squeue
--slurm-init-seconds-before-status-checks 1 --seconds-between-status-checks 1 --retries 0"""


def test_a_sharded_run_on_slurm_equals_a_local_one(built, tmp_path):
    checkout, state = Checkout.fresh(tmp_path / "checkout"), tmp_path / "slurm"
    checkout.configure(shards=2)
    cluster = ["timeout", "1500", *NAMESPACES, "bash", Path(__file__).with_name("one_node.sh")]
    checkout.run([*cluster, state, *checkout.command(*OPTIONS.split())])

    finished = (state / "finished_jobs.txt").read_text().splitlines()
    assert len(finished) > 30
    assert all("JobState=COMPLETED" in job for job in finished)
    on_cluster = checkout.contents()
    assert {name: on_cluster[name] for name in built.contents()} == built.contents()
    assert checkout.stale_rules() == set()
