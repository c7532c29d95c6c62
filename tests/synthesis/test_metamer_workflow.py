"""specgate metamer, `metamers:` in the config, and the default target's figure."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

from checkout import specgate
from specgate import gate, metamer
from specgate.cli import main

CODE = "def roughness(image):\n    return abs(image[1:] - image[:-1]).mean()\n"


def roughness(image):
    return abs(image[1:] - image[:-1]).mean()


def save(path, image):
    Image.fromarray(np.round(255 * image).astype(np.uint8)).save(path)


def test_each_photograph_has_the_others_gate_and_spectrum(built):
    found = xr.load_dataset(built.results / "experiments/photos/metamers.nc")
    photos = xr.load_dataset(built.results / "collections/photos.nc")["maps"].values
    for images, own, other in zip(found["metamer"].values, photos, photos[::-1], strict=True):
        assert gate(images) == pytest.approx([gate(other)] * 2, abs=1e-10)
        spectra = [np.linalg.svdvals(each - each.mean()) for each in (images[1], other)]
        np.testing.assert_allclose(*spectra, atol=1e-8)
        assert images.min() >= 0 and images.max() <= 1
        assert all(np.corrcoef(each.ravel(), own.ravel())[0, 1] > 0.95 for each in images)
    assert (built.results / "figures/metamers.png").is_file()


@pytest.mark.slow
def test_the_command_saves_what_the_function_finds_and_true_values(tmp_path, raccoon, ascent):
    save(tmp_path / "a {1}.png", ascent)
    save(tmp_path / "<b>é.png", np.dstack([raccoon] * 3))
    (tmp_path / "mine.py").write_text(CODE)
    command = ["metamer", "a {1}.png", "<b>é.png", "--descriptor", "mine.py:roughness"]
    printed = specgate(*command, "--out", "out", cwd=tmp_path).stdout
    folder = tmp_path / "out/metamers/b-e-as-a-1"
    exact = np.load(folder / "metamer.npy")
    np.testing.assert_allclose(exact, metamer(roughness, ascent, raccoon).image, atol=1e-6)

    row = pd.read_csv(folder / "values.csv").iloc[0]
    in_png = roughness(np.asarray(Image.open(folder / "metamer.png")) / 255)
    png_error = abs(in_png - roughness(ascent)) / abs(roughness(raccoon) - roughness(ascent))
    assert [row["value"], row["png_value"]] == pytest.approx([roughness(exact), in_png], rel=1e-12)
    assert row["png_error"] == pytest.approx(png_error)
    assert row["error"] <= 1e-9 < row["png_error"]
    page = (folder / "report.html").read_text()
    assert f"an error of {png_error:.2g}" in printed and f"{in_png:.10g}" in page
    assert "&lt;b&gt;é.png" in page and "<b>" not in page

    (tmp_path / "mine.py").write_text(CODE.replace("mean", "std"))
    assert specgate("verify", "out", cwd=tmp_path, check=False).returncode
    hurried = specgate(*command, "--out", "out", "--max-calls", 12, cwd=tmp_path, check=False)
    assert hurried.returncode == 1 and "Not converged after 12 calls" in hurried.stdout
    assert [each.name for each in folder.parent.iterdir()] == [folder.name]


@pytest.mark.slow
def test_the_config_takes_arrays_with_any_range(checkout, raccoon, ascent):
    np.savez(checkout.root / "maps.npz", a=100 * ascent - 50, b=100 * raccoon - 50)
    entry = {"target": "maps.npz:a", "start": "maps.npz:b", "descriptors": ["std", "gate"]}
    checkout.configure(metamers={"maps": entry | {"bounds": None}})
    checkout.snakemake()
    folder = checkout.results / "metamers/maps"
    found = xr.load_dataset(folder / "metamer.nc")
    assert found["metamer"].values.std() == pytest.approx(100 * ascent.std())
    black, white = found.png_range
    from_png = black + (white - black) * np.asarray(Image.open(folder / "metamer.png")) / 255
    assert found["png_value"].values == pytest.approx([from_png.std(), gate(from_png)], rel=1e-12)
    assert "metamers/maps/report.html" in (checkout.results / "report.html").read_text()
    assert not checkout.stale_rules()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lost.png", "noise"], "the target 'lost.png' is not a file"),
        (["a.png", "noise", "--descriptor", "gait"], "descriptors[0]: should be"),
        (["a.png", "a.png", "--bounds", "1", "0"], "bounds: should be a low end"),
    ],
)
def test_a_mistake_is_named_before_any_work(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save("a.png", np.eye(4))
    assert main(["metamer", *arguments, "--out", "out"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
