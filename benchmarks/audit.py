"""`specgate audit` with its defaults on two cores: on images, ten times as many, and a network."""

import argparse
import json
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image
from timing import best_seconds, print_table

PHOTO = Path(__file__).parents[1] / "resources" / "photos" / "raccoon.png"
SIDE = 224
NETWORK = ["--model", "timm/resnet18.a1_in1k", "--layer", "layer1"]


def write_crops(folder: Path, count: int) -> None:
    photo, rng = Image.open(PHOTO), np.random.default_rng(0)
    folder.mkdir()
    for number in range(count):
        left, top = rng.integers(np.subtract(photo.size, SIDE))
        photo.crop((left, top, left + SIDE, top + SIDE)).save(folder / f"{number}.jpg", quality=90)


def audit(count: int, *options: str) -> tuple[float, int, float]:
    """Seconds from clean, the largest job's peak memory in MB, and the results' size in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        images, out = Path(scratch, "images"), Path(scratch, "audit")
        write_crops(images, count)
        command = [sys.executable, "-m", "specgate", "audit", images, "--out", out, "--cores", "2"]

        def run() -> None:
            done = subprocess.run([*command, *options], capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)

        seconds = best_seconds({"audit": run}, rounds=1)["audit"]
        records = [json.loads(path.read_bytes()) for path in out.glob("records/studies/**/*.json")]
    memory = max(record["peak_memory_mb"] for record in records)
    return seconds, memory, sum(record["size"] for record in records) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000, help="the smaller number of images")
    count = parser.parse_args().images

    def rows():
        cases = [("images", count, []), ("images", 10 * count, [])]
        if find_spec("timm"):
            cases.append(("ResNet-18's layer1", max(1, count // 10), NETWORK))
        for name, images, options in cases:
            seconds, memory, disk = audit(images, *options)
            yield name, f"{images:,}", f"{seconds:.0f}", memory, f"{disk:.0f}"

    print_table(
        f"Auditing {SIDE}×{SIDE} images. The targets are about 120 s and under 1,500 MB; ten times "
        "the images may take ten times as long, in about the same memory.",
        ["maps", "images", "seconds", "peak MB of a job", "MB on disk"],
        rows(),
    )


if __name__ == "__main__":
    main()
