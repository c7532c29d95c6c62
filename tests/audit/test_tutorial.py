"""The tutorial's commands run, and print what it shows."""

import os
import re
import sys
from pathlib import Path

import pytest

from checkout import ROOT, Checkout

PLAIN, NETWORK = (ROOT / "docs" / "tutorial.md").read_text().split("## Inside a network")


def follow(text, checkout):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    blocks = re.findall(r"```(sh|text)\n(.*?)```", text, re.DOTALL)
    assert {kind for kind, _ in blocks} == {"sh", "text"}
    for kind, block in blocks:
        if kind == "sh":
            done = checkout.run(["sh", "-ec", block], PATH=path, PYTHONPATH=str(ROOT / "src"))
        else:
            assert all(line in done.stdout for line in block.splitlines()), done.stdout


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    checkout = Checkout.fresh(tmp_path)
    follow(PLAIN, checkout)
    pytest.importorskip("timm")
    follow(NETWORK, checkout)
