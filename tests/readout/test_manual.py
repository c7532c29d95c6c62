"""The examples of the manual give what it shows."""

import doctest
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "readouts.md"


def test_the_worked_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = doctest.testfile(str(MANUAL), False, optionflags=flags, encoding="utf-8")
    assert results.attempted > 0
    assert results.failed == 0
