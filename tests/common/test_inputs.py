"""Every kind of input, through every entry point, gives the pixels that Pillow gives."""

import numpy as np
import pytest
import xarray as xr
from PIL import Image
from skimage import data

import specgate

RGB = data.astronaut()[:384:16, ::16]
PICTURE = Image.fromarray(RGB)


def pixels(picture):
    return np.asarray(picture.convert("RGB")) / 255


def saved(picture, path, **options):
    picture.save(path, **options)
    return path


def on_its_side(folder):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(PICTURE.transpose(Image.Transpose.ROTATE_90), folder / "side.png", exif=exif)


def tensor(array):
    return pytest.importorskip("torch").from_numpy(np.ascontiguousarray(array))


MODES = {mode: PICTURE.convert(mode) for mode in ("RGB", "RGBA", "CMYK", "HSV", "L", "LA", "1")}
MODES["P"] = PICTURE.quantize(8)
GREY = pixels(MODES["L"])
DEEP = Image.fromarray(np.asarray(MODES["L"]).astype(np.uint16) * 257)
# What is given, from a folder to write in; and the pixels that it stands for.
KINDS = {
    **{mode: (lambda _, p=picture: p, pixels(picture)) for mode, picture in MODES.items()},
    "16 bits": (lambda _: DEEP, GREY),
    "F": (lambda _: Image.fromarray(GREY[..., 0].astype(np.float32)), GREY),
    "turned by EXIF": (lambda d: Image.open(on_its_side(d)), RGB / 255),
    "floats": (lambda _: RGB / 255, RGB / 255),
    "grey floats": (lambda _: GREY[..., 0], GREY),
    "with one channel": (lambda _: GREY[..., :1], GREY),
    "with alpha": (lambda _: np.asarray(MODES["RGBA"]) / 255, RGB / 255),
    "a batch of one": (lambda _: RGB[None] / 255, RGB / 255),
    "nothing masked": (lambda _: np.ma.array(RGB / 255, mask=False), RGB / 255),
    "DataArray": (lambda _: xr.DataArray(RGB / 255, dims=["y", "x", "rgb"]), RGB / 255),
    "DataArray, time last": (lambda _: xr.DataArray(GREY[..., :1], dims=[*"yxt"]), GREY),
    "PNG": (lambda d: saved(PICTURE, d / "a.png"), RGB / 255),
    "PNG by name": (lambda d: str(saved(MODES["RGBA"], d / "a b.png")), RGB / 255),
    "palette PNG": (lambda d: saved(MODES["P"], d / "a.png"), pixels(MODES["P"])),
    "16-bit TIFF": (lambda d: saved(DEEP, d / "a.tif"), GREY),
    "file turned by EXIF": (on_its_side, RGB / 255),
    "tensor": (lambda _: tensor(RGB.transpose(2, 0, 1) / 255), RGB / 255),
    "tensor with gradients": (
        lambda _: tensor(RGB.transpose(2, 0, 1)[None] / 255).requires_grad_(),
        RGB / 255,
    ),
}


@pytest.mark.parametrize(
    "kind",
    [pytest.param(kind, marks=[pytest.mark.slow] * ("tensor" in kind)) for kind in KINDS],
)
def test_every_kind_gives_its_pixels(entry_point, expected, kind, tmp_path):
    make, right = KINDS[kind]
    np.testing.assert_allclose(entry_point(make(tmp_path)), expected(right), rtol=1e-6)


@pytest.mark.parametrize("array", [RGB, RGB.astype(np.uint16) * 257], ids=["uint8", "uint16"])
def test_only_an_audit_keeps_an_arrays_integers(entry_point, expected, array):
    right = array if entry_point.__name__ == "by_audit" else RGB / 255
    np.testing.assert_allclose(entry_point(array), expected(right), rtol=1e-6)


@pytest.mark.parametrize("bad", [RGB * 1j, "no such file.png", np.ones(5), object()])
def test_what_is_no_picture_is_a_value_error(entry_point, bad):
    with pytest.raises(ValueError, match=r"real numbers|file|exist|no maps|arrays, tensors or"):
        entry_point(bad)


def test_the_gate_never_reads_a_palettes_indices():
    assert specgate.gate(MODES["L"]) == pytest.approx(specgate.gate(GREY[..., 0]), rel=1e-12)
    with pytest.raises(ValueError, match="colour picture"):
        specgate.gate(MODES["P"])
