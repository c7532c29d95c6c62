"""Studies that are written in the config."""

import pytest

from checkout import ROOT
from specgate.errors import UserError
from specgate.networks import planning
from specgate.pipeline import studies
from specgate.pipeline.configuration import layered_settings


def plans(folder, **study):
    config = {"base_dir": str(folder), "studies": {"patches": None, "mine": study}}
    return studies.plan_studies(layered_settings(ROOT, [config]))


def test_the_main_report_shows_the_default_study(built):
    page = (built.results / "report.html").read_text()
    assert "The blind-spot matrix of the study patches" in page
    assert 'href="studies/patches/report.html"' in page
    table = (built.results / "studies" / "patches" / "maps.csv").read_text().splitlines()
    assert [row.partition(",")[0] for row in table[1:]] == ["raccoon"] * 4 + ["ascent"] * 4


@pytest.mark.parametrize("off", [{"patches": None}, {"patches": "null"}, None])
def test_null_removes_it(off):
    assert list(studies.plan_studies(layered_settings(ROOT, []))) == ["patches"]
    assert studies.plan_studies(layered_settings(ROOT, [{"studies": off}])) == {}


def test_a_users_descriptor_takes_no_other_columns_name(tmp_path):
    descriptors = ["a.py:mean", "b.py:mean", "a.py:width"]
    plan = plans(tmp_path, sources=["x"], descriptors=descriptors)["mine"]
    assert list(plan.groups)[1:] == ["my_mean", "my_my_mean", "my_width"]


def test_a_module_counts_by_its_code_and_a_library_by_its_version(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "__init__.py").touch()
    (tmp_path / "lab" / "scores.py").write_text("import scipy\nfrom . import tools")
    (tmp_path / "lab" / "tools.py").touch()
    descriptors = ["lab.scores:f", "numpy:ptp", "absent:g"]
    plan = plans(tmp_path, sources=["x"], descriptors=descriptors)["mine"]
    assert set(plan.descriptors("f").files) >= {"lab/scores.py", "lab/tools.py"}
    assert "scipy" in plan.descriptors("f").libraries
    assert plan.descriptors("ptp").files == {}
    assert "numpy" in plan.descriptors("ptp").libraries
    with pytest.raises(UserError, match="there is no module absent"):
        plan.descriptors("g")


def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "find_spec", lambda name: None)
    plan = plans(tmp_path, sources=["x"], model="timm/resnet18.a1_in1k")["mine"]
    with pytest.raises(UserError, match=r"pip install '\.\[networks\]'"):
        _ = plan.network
