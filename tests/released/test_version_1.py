"""What version 1 stored still opens, and what it offered still imports.

The archive was made by the commit f60c176, with

    specgate audit photos --descriptor gate --descriptor mine.py:peak --out out
    specgate compare x.npy y.npy --out out --json > compare.json

on small copies of the bundled photographs. It also holds that commit's default config, and the
names in its `__all__`s and its docs.
"""

import json
import shutil
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from checkout import ROOT, specgate
from specgate.cli import main
from specgate.pipeline.configuration import layered_settings, read_layer
from specgate.sources.collection import Collection
from specgate.store import open_dataset

AUDIT = ["audit", "photos", "--descriptor", "gate", "--descriptor", "mine.py:peak", "--out", "out"]


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("version_1.tar.xz"), tmp_path)
    return tmp_path


def test_its_names_import(released):
    for module, names in json.loads((released / "names.json").read_bytes()).items():
        if module != "specgate.nn":  # which needs an extra, and has tests of its own
            assert [name for name in names if not hasattr(import_module(module), name)] == []


def test_its_default_config_means_what_todays_does(released):
    old = layered_settings(ROOT, [read_layer(released / "default_config.yaml")])
    assert old == layered_settings(ROOT, [])


def test_its_datasets_open_whole(released):
    paths = sorted(released.rglob("*.nc"))
    assert len(paths) == 9
    for path in paths:
        with open_dataset(path) as dataset:
            assert dataset.load().data_vars
    data = released / "out/studies/photos/data"
    assert Collection([data / "maps.npz", data / "maps.nc"]).stored(1).shape == (1, 12, 16, 3)


def test_its_records_lead_back_to_the_sources(released, capsys):
    assert main(["trace", str(released / "out/studies/photos/blind_spots.csv")]) == 0
    traced = capsys.readouterr().out
    assert "raccoon.png" in traced
    assert "mine.py" in traced


@pytest.mark.slow
def test_its_workspace_is_rebuilt_with_the_same_columns_and_values(released):
    study = released / "out/studies/photos"
    values, cells = (pd.read_csv(study / name) for name in ("maps.csv", "blind_spots.csv"))
    specgate(*AUDIT, cwd=released)
    specgate("compare", "x.npy", "y.npy", "--out", "out", cwd=released)
    assert "none at fault" in specgate("verify", "out", cwd=released).stdout

    pd.testing.assert_frame_equal(pd.read_csv(study / "maps.csv"), values, rtol=1e-12)
    now = pd.read_csv(study / "blind_spots.csv")
    assert list(now)[: cells.shape[1]] == list(cells)
    now = now[now["transformation"].isin(cells["transformation"])].reset_index(drop=True)
    kept = ["descriptor", "transformation", "verdict", "vacuous", "maps", "median_effect"]
    pd.testing.assert_frame_equal(now[kept], cells[kept], atol=1e-9)
