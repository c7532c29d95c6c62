"""Networks, on real weights from the Hugging Face hub."""

import csv
import shutil

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import specgate as library
from checkout import ROOT, specgate
from specgate.errors import UserError

pytestmark = pytest.mark.slow
RESNET, VIT = "timm/resnet18.a1_in1k", "facebook/dinov2-small"
PHOTO = ROOT / "resources" / "photos" / "raccoon.png"


# Imported by fixtures, so that the quick tests never load torch.
@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def timm():
    return pytest.importorskip("timm")


@pytest.fixture(scope="module")
def networks(timm):
    pytest.importorskip("transformers")
    from specgate.sources.networks import layers, models

    return models, layers


@pytest.fixture(scope="module")
def audited(tmp_path_factory, networks):
    folder = tmp_path_factory.mktemp("network")
    shutil.copytree(PHOTO.parent, folder / "photos")
    audit(folder, RESNET, "--layer", "layer1", "--layer", "layer4")
    return folder


def audit(folder, model, *more, check=True):
    common = ["--out", "out", "--name", "net", "--sample", "6", "--descriptor", "gate"]
    return specgate("audit", "photos", "--model", model, *common, *more, cwd=folder, check=check)


def rows(folder):
    with (folder / "out" / "studies" / "net" / "maps.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_resnets_maps_are_those_of_timms_own_pipeline(audited, timm, torch):
    model = timm.create_model(f"hf-hub:{RESNET}", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(model)
    mean, std = (torch.tensor(config[key])[:, None, None] for key in ("mean", "std"))
    transform = timm.data.create_transform(**config)

    def stages(name, gain=1, offset=0):
        x = transform(Image.open(PHOTO.with_name(name)).convert("RGB")) * std + mean
        with torch.no_grad():
            found = model.forward_intermediates(((gain * x + offset - mean) / std)[None])[1]
        return found[1][0].numpy(), found[4][0].numpy()

    first, last = stages("raccoon.png")
    own = [row for row in rows(audited) if row["source"] == "raccoon.png"]
    gates = [float(row["gate"]) for row in own]
    np.testing.assert_allclose(gates, [*library.gate(first), *library.gate(last)], atol=1e-4)
    flat = [row["status"] == "flat" for row in own[64:]]
    assert flat == (np.ptp(last, axis=(1, 2)) == 0).tolist()
    assert any(flat)

    before, after = (
        np.array([stages(name, *change)[1][::16] for name in ("ascent.png", "raccoon.png")])
        for change in ((1, 0), (0.5, 0.25))
    )
    usable = (np.ptp(before, axis=(2, 3)) > 0) & (np.ptp(after, axis=(2, 3)) > 0)
    expected = abs(library.gate(after) - library.gate(before))[usable].mean()
    with xr.open_dataset(audited / "out" / "studies" / "net" / "findings.nc") as findings:
        relit = findings.set_index(lighting=["input_gain", "input_offset"])
        moved = relit["input_mean_change"].sel(lighting=(0.5, 0.25), layer="layer4").item()
        assert findings["verdict"].sel(transformation=["gain", "offset"]).isin("invariant").all()
    assert moved == pytest.approx(expected, abs=1e-4)
    assert moved > 0.01
    assert "0.5x + 0.25" in (audited / "out" / "studies" / "net" / "report.html").read_text()


def test_a_new_descriptor_does_not_run_the_network_again(audited, tmp_path):
    folder = shutil.copytree(audited, tmp_path / "copy")
    more = ["--layer", "layer1", "layer4", "--descriptor", "numpy:median"]
    ran = audit(folder, RESNET, *more).stderr
    assert "study_values" in ran
    assert "study_network" not in ran


def test_a_local_folder_gives_the_same_maps_and_counts_by_its_content(audited, tmp_path):
    from huggingface_hub import hf_hub_download

    shutil.copytree(audited / "photos", tmp_path / "photos")
    (tmp_path / "my model").mkdir()
    for name in ("config.json", "model.safetensors"):
        shutil.copyfile(hf_hub_download(RESNET, name), tmp_path / "my model" / name)
    audit(tmp_path, "my model", "--layer", "layer1", "layer4", "--cores", "1")
    assert rows(tmp_path) == rows(audited)
    (tmp_path / "my model" / "model.safetensors").write_text("cut")
    done = audit(tmp_path, "my model", "--layer", "layer1", "layer4", check=False)
    assert "cannot load the model 'my model'" in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_transformers_tokens_go_back_on_their_grid(networks, torch):
    models, layers = networks
    network = models.load(VIT)
    inputs = network.prepare(np.array(Image.open(PHOTO)))
    names = ["embeddings.patch_embeddings.projection", "embeddings.patch_embeddings", "layernorm"]
    convolved, tokens, last = layers.layer_maps(network.module, inputs, names).values()
    assert np.array_equal(tokens, convolved)
    with torch.no_grad():
        expected = network.module(inputs).last_hidden_state[0].numpy()
    assert last.shape == (384, 16, 16)
    np.testing.assert_allclose(last[:, 3, 5], expected[1 + 3 * 16 + 5], atol=1e-4)


def test_a_transformer_is_audited(audited, tmp_path):
    shutil.copytree(audited / "photos", tmp_path / "photos")
    audit(tmp_path, VIT, "--layer", "encoder.layer.5")
    assert [(row["height"], row["width"]) for row in rows(tmp_path)] == [("16", "16")] * 2 * 384


@pytest.mark.parametrize(
    ("name", "layer", "index"),
    [
        ("vit_tiny_patch16_224", "blocks.11", 11),
        ("deit_tiny_distilled_patch16_224", "blocks.0", 0),
        ("swin_tiny_patch4_window7_224", "layers.1", 1),
    ],
)
def test_timms_transformers_agree_with_its_own_reshaping(networks, timm, torch, name, layer, index):
    model, inputs = timm.create_model(name).eval(), torch.randn(1, 3, 224, 224)
    with torch.no_grad():
        (expected,) = model.forward_intermediates(inputs, indices=[index])[1]
    found = networks[1].layer_maps(model, inputs, [layer])[layer]
    np.testing.assert_allclose(found, expected[0], atol=1e-4)


@pytest.mark.parametrize("name", [RESNET, VIT])
def test_sixteen_bits_reach_the_network(networks, name):
    network = networks[0].load(name)
    deep = np.full((300, 300, 1), 100 * 257, np.uint16)
    plain = network.prepare((deep // 257).astype(np.uint8))
    np.testing.assert_allclose(network.prepare(deep), plain, atol=1e-5)
    assert (network.prepare(deep + 20) > plain + 1e-3).all()


@pytest.mark.parametrize(
    ("names", "message"),
    [(["layer5"], "no layer 'layer5'"), (["fc"], "'fc' gives no maps"), ([], "at least one")],
)
def test_a_wrong_layer_lists_the_right_ones(networks, timm, torch, names, message):
    model = timm.create_model("resnet18").eval()
    with pytest.raises(UserError, match=f"{message}.*conv1, bn1, .* layer4,"):
        networks[1].check_layers(model, torch.zeros(1, 3, 224, 224), names)


def test_code_that_comes_with_a_model_is_not_run(networks, tmp_path):
    classes = '{"AutoConfig": "own.Config", "AutoModel": "own.Model"}'
    (tmp_path / "config.json").write_text(f'{{"model_type": "own", "auto_map": {classes}}}')
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(UserError, match="custom code"):
        networks[0].load("own", tmp_path)
    assert not (tmp_path / "ran").exists()
