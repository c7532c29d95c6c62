"""Audits: the command on two cores, and the function against a plain loop over the same cases."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image
from timing import best_seconds, print_table

import specgate
from specgate.transforms.catalogue import FOR_ANY_MAP

PHOTO = Path(__file__).parents[1] / "resources" / "photos" / "raccoon.png"
SIDE = 256
FOURTEEN = [word for name in FOR_ANY_MAP for word in ("--transformation", name)]
NETWORK = ["--model", "timm/resnet18.a1_in1k", "--layer", "layer1"]


def crops(count: int, side: int) -> list[Image.Image]:
    photo, rng = Image.open(PHOTO), np.random.default_rng(0)
    corners = (rng.integers(np.subtract(photo.size, side)) for _ in range(count))
    return [photo.crop((left, top, left + side, top + side)) for left, top in corners]


def command(count: int, *options: str) -> tuple[float, int, float]:
    """Seconds from clean, the largest job's peak memory in MB, and the results' size in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        images, out = Path(scratch, "images"), Path(scratch, "audit")
        images.mkdir()
        for number, crop in enumerate(crops(count, SIDE)):
            crop.save(images / f"{number}.jpg", quality=90)
        words = [sys.executable, "-m", "specgate", "audit", images, "--out", out, "--cores", "2"]

        def run() -> None:
            done = subprocess.run([*words, *options], capture_output=True, text=True)
            if done.returncode:
                sys.exit(done.stderr)

        seconds = best_seconds({"audit": run}, rounds=1)["audit"]
        records = [json.loads(path.read_bytes()) for path in out.glob("records/studies/**/*.json")]
    memory = max(record["peak_memory_mb"] for record in records)
    return seconds, memory, sum(record["size"] for record in records) / 1e6


def millisecond(F: np.ndarray) -> float:
    end = time.perf_counter() + 1e-3
    value = F[::8, ::8].std()
    while time.perf_counter() < end:
        pass
    return value


def against_a_loop(count: int, side: int) -> tuple[float, float]:
    maps = np.array([np.asarray(crop.convert("L")) for crop in crops(count, side)]) / 255

    def loop() -> None:
        for number, F in enumerate(maps):
            millisecond(F)
            for transformation in FOR_ANY_MAP.values():
                for strength in transformation.strengths:
                    rng = np.random.default_rng(number)
                    millisecond(transformation.function(F, strength, rng))

    best = best_seconds({"audit": lambda: specgate.audit(maps, [millisecond]), "loop": loop}, 3)
    return best["audit"], best["loop"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000, help="the smaller number of images")
    count = parser.parse_args().images

    def commands():
        cases = [("images, 14 transformations", count, FOURTEEN), ("images, all 18", count, [])]
        cases.append(("images, all 18", 10 * count, []))
        if find_spec("timm"):
            cases.append(("ResNet-18's layer1", max(1, count // 10), NETWORK))
        for name, images, options in cases:
            seconds, memory, disk = command(images, *options)
            yield name, f"{images:,}", f"{seconds:.0f}", memory, f"{disk:.0f}"

    def loops():
        for maps, side in ((100, 32), (40, 128), (20, 256)):
            audit, loop = against_a_loop(maps, side)
            yield f"{maps} of {side}×{side}", f"{audit:.2f}", f"{loop:.2f}", f"{audit / loop:.2f}"

    header = ["maps", "audit s", "plain loop s", "ratio"]
    print_table("specgate.audit of a descriptor that takes 1 ms.", header, loops())
    header = ["maps", "images", "seconds", "peak MB of a job", "MB on disk"]
    print_table(f"specgate audit on JPEGs of {SIDE}×{SIDE}.", header, commands())


if __name__ == "__main__":
    main()
