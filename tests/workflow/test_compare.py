"""specgate compare, at once and through the workflow."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from specgate import readout
from specgate.cli import main

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 4))
Q = np.linalg.qr(RNG.standard_normal((4, 4))).Q


@pytest.fixture
def compare(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)

    def run(*arguments, status=0):
        assert main(["compare", *arguments]) == status
        out, err = capfd.readouterr()
        return err if status else json.loads(out) if "--json" in arguments else out

    return run


def test_the_verdict_in_words_and_for_programs(compare):
    np.savez("y.npz", rotated=(X @ Q).astype("f4"), bent=np.tanh(X))
    assert "cannot tell X from Y" in compare("x.npy", "y.npz:rotated")
    found = compare("x.npy", "y.npz:bent", "--json", "-b", "0.5")
    assert found["distinguishable"] is True
    assert found["gap"] == pytest.approx(readout.compare(X, np.tanh(X), b=0.5).gap)
    assert found["scores"]["gulp"] == pytest.approx(readout.gulp(X, np.tanh(X), 0.5))
    several = compare("x.npy", "y.npz", "--json", "-b", "0")["pairs"]
    assert [(pair["y"]["name"], pair["nearest"]) for pair in several] == [
        ("y.npz:rotated", True),
        ("y.npz:bent", False),
    ]


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_extreme_scales_and_few_stimuli_give_valid_json(compare, scale):
    np.save("x.npy", scale * X[:3])
    np.save("y.npy", scale * X[:3] @ Q)
    found = compare("x.npy", "y.npy", "--json")
    assert found["distinguishable"] is False
    assert found["scores"]["cka_unbiased"] is None


def test_an_index_column_never_passes_as_a_feature(compare):
    pd.DataFrame(X @ Q).to_csv("y.csv", sep=";", decimal=",", encoding="utf-8-sig")
    assert "4 features, rank 4 (line 1 is the header; column 1 labels" in compare("x.npy", "y.csv")
    np.savetxt("y.csv", np.c_[np.arange(40), X @ Q], delimiter=",")
    assert "index" in compare("x.npy", "y.csv", status=2)
    assert compare("x.npy", "y.csv", "--y-index", "1", "--json")["distinguishable"] is False


def test_a_shuffled_index_is_pointed_out(compare):
    pd.DataFrame(X).sample(frac=1, random_state=0).to_csv("y.csv")
    assert "not in order" in compare("x.npy", "y.csv")
    pd.DataFrame(X).to_csv("y.csv")
    assert "not in order" not in compare("x.npy", "y.csv")


def test_mistakes_get_one_line(compare):
    np.save("short.npy", X[:9])
    labelled = pd.DataFrame(X, [f"s{i}" for i in range(40)], list("abcd"))
    labelled.to_csv("a.csv")
    labelled[::-1].to_csv("b.csv")
    mistakes = {
        ("x.npy", "short.npy"): "x.npy has 40 stimuli but short.npy has 9",
        ("x.npy", "none.npy"): "none.npy is not a file",
        ("x.npy", "x.npy", "-b", "-1"): "b: should be greater than or equal to 0",
        ("x.npy", "x.npy", "-a", "0", "-b", "0"): "cannot both be zero",
        ("a.csv", "b.csv"): "different orders",
        ("x.npy", "x.npy", "--out", "o", "--name", "a/b"): "should match pattern",
    }
    for arguments, message in mistakes.items():
        (line,) = compare(*arguments, status=2).splitlines()
        assert message in line


@pytest.mark.slow
def test_out_saves_the_evidence_and_reruns_only_on_a_change(compare, tmp_path):
    name = "<b>$y{1}$.npz"
    np.savez("xs.npz", first=X, second=X**2)
    np.savez(name, bent=np.tanh(X**2), rotated=X @ Q)
    at_once = compare("xs.npz", name, "--json")
    assert compare("xs.npz", name, "--json", "--out", "out") == at_once

    folder = tmp_path / "out" / "comparisons" / "xs-b-y-1"
    witness = xr.load_dataset(folder / "witness.nc")
    np.testing.assert_allclose(witness["map_0"], Q, atol=1e-13)
    assert np.linalg.norm(witness["task_1"]) == pytest.approx(1)
    page = (folder / "report.html").read_text()
    assert "&lt;b&gt;$y{1}$.npz:rotated: same" in page
    assert "<b>" not in page

    made = (folder / "gap.png").stat().st_mtime_ns
    compare("xs.npz", name, "--out", "out")
    assert "x-x/report.html" in compare("x.npy", "x.npy", "--out", "out")
    assert (folder / "gap.png").stat().st_mtime_ns == made
    np.savez("xs.npz", first=X[:5])
    assert main(["verify", "out"]) == 1
    (line,) = compare("xs.npz", name, "--out", "out", status=2).splitlines()
    assert "has 5 stimuli" in line
