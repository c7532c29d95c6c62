import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import specgate
from specgate import progress
from specgate.errors import UserError
from specgate.sources import images
from specgate.sources.listing import list_sources

RGB = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
DEEP = np.random.default_rng(1).integers(0, 2**16, (6, 10, 3), np.uint16)
WEIGHTS = [0.2126, 0.7152, 0.0722]


def save(path, pixels=RGB, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(
            (f"a.{suffix}", "RGB")
            for suffix in ("png", "JPG", "jpeg", "TIFF", "tif", "bmp", "WebP")
        ),
        *(("a.png", mode) for mode in ("1", "L", "LA", "P", "RGBA")),
        ("a.tif", "L"),
        ("a.bmp", "P"),
    ],
)
def test_formats_and_modes_give_the_papers_grey(collect, tmp_path, name, mode):
    Image.fromarray(RGB).convert(mode).save(tmp_path / name)
    expected = np.asarray(Image.open(tmp_path / name).convert("RGB")) / 255 @ WEIGHTS
    np.testing.assert_allclose(collect(tmp_path).maps, [expected], atol=1e-15)


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits_are_all_kept(collect, tmp_path, suffix):
    cv2.imwrite(tmp_path / f"colour.{suffix}", DEEP[..., ::-1])
    save(tmp_path / f"grey.{suffix}", DEEP[..., 0])
    expected = [DEEP / 65535 @ WEIGHTS, DEEP[..., 0] / 65535]
    np.testing.assert_allclose(collect(tmp_path).maps, expected, atol=1e-15)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation_is_applied(collect, tmp_path, suffix):
    exif = Image.Exif()
    exif[274] = 6
    save(tmp_path / f"a.{suffix}")
    save(tmp_path / f"b.{suffix}", exif=exif)
    upright, turned = collect(tmp_path).maps
    assert np.array_equal(turned, np.rot90(upright, -1))


@pytest.mark.parametrize("suffix", ["tif", "png", "webp"])
def test_every_page_is_a_map(collect, tmp_path, suffix):
    more = [Image.fromarray(RGB[::-1])]
    save(tmp_path / f"a.{suffix}", save_all=True, append_images=more, lossless=True)
    found = collect(tmp_path)
    assert found.index["item"].values.tolist() == [0, 1]
    assert np.array_equal(found.maps[1], found.maps[0][::-1])


def test_a_flat_colour_stays_flat(collect, tmp_path):
    save(tmp_path / "a.png", np.full((7, 13, 3), (11, 173, 97), np.uint8))
    assert np.ptp(collect(tmp_path).maps) == 0


def test_broken_images_are_named_and_the_rest_is_read(collect, tmp_path):
    whole = save(tmp_path / "whole.jpg").read_bytes()
    broken = {"cut.jpg": whole[:-60], "empty.png": b"", "text.tif": b"hello"}
    for name, content in broken.items():
        (tmp_path / name).write_bytes(content)
    found = collect(tmp_path)
    assert found.sources == ["whole.jpg"]
    assert all(name in found.notes for name in broken)


def test_patches_keep_their_place_and_the_remainder_is_reported(collect, tmp_path):
    save(tmp_path / "a.png")
    save(tmp_path / "small.png", RGB[:3])
    whole, found = collect(tmp_path).maps[0], collect(tmp_path, patch=4)
    assert np.array_equal(found.maps, [whole[:4, :4], whole[:4, 4:8]])
    assert found.index["left"].values.tolist() == [0, 4]
    assert "58 pixels out of 90" in found.notes
    assert "too small for a patch: 1" in found.notes
    with pytest.raises(UserError, match="lower --patch"):
        collect(tmp_path, patch=7)


def test_a_header_past_the_limit_is_refused(tmp_path):
    content = bytearray(save(tmp_path / "vast.png").read_bytes())
    content[16:24] = struct.pack(">II", 15_000, 15_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "vast.png").write_bytes(content)
    # In a process of its own, as in a job, since this one has loaded OpenCV already.
    code = "from specgate.sources.images import decode; decode('vast.png', 'vast.png')"
    source = {"PYTHONPATH": str(Path(specgate.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | source, capture_output=True
    )
    assert b"'vast.png' is too large: an image may have 200,000,000 pixels" in done.stderr


def test_reading_shows_progress(collect, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    collect(save(tmp_path / "a.png"))
    assert "reading images: 100%" in capsys.readouterr().out


def test_too_many_pages_are_refused(collect, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_FILE_PIXELS", 100)
    save(tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(RGB)])
    with pytest.raises(UserError, match=r"the 2 pages of 'a\.tif'"):
        collect(tmp_path)


def test_what_a_folder_skips(tmp_path):
    for name in ("a.png", "deep/b.PNG", ".hidden.png", ".git/c.png", "out/d.png", "old/e.png"):
        save(tmp_path / name, format="png")
    (tmp_path / "old" / ".specgate").mkdir()
    for name in ("README", "notes.txt", "phone1.HEIC", "phone2.heic"):
        (tmp_path / name).touch()
    (tmp_path / "deep" / "circle").symlink_to(tmp_path)
    listing = list_sources([tmp_path], tmp_path / "out")
    assert list(listing.files) == ["a.png", "deep/b.PNG"]
    assert listing.skipped == "Files skipped: 2 hidden, 4 in other formats (such as .heic, .txt)."


def test_labels_tell_files_apart_without_saying_where_they_lie(tmp_path):
    for name in ("x/set/a.png", "y/set/a.png", "b.png"):
        save(tmp_path / name)
    sources = [tmp_path / name for name in ("x/set", "y/set", "b.png", "x/set/a.png")]
    assert list(list_sources(sources, tmp_path / "out").files) == [
        "x/set/a.png",
        "y/set/a.png",
        "b.png",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8(collect, tmp_path):
    save(tmp_path / os.fsdecode(b"caf\xe9.png"))
    assert collect(tmp_path).sources == ["caf\\xe9.png"]
