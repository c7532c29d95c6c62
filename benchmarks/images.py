"""Reading 1,000 small JPEG files, beside a bare loop of OpenCV that checks no limit.

To time another version beside this one, give its module:

    git show f60c176:src/specgate/sources/images.py > version1.py
    python benchmarks/images.py --baseline version1.py
"""

import argparse
import runpy
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from timing import best_seconds, print_table

from specgate.sources.images import image_batches

PHOTOGRAPH = Path(__file__).parents[1] / "resources/photos/raccoon.png"
SIDES = (32, 128, 256)
COUNT = 1000


def crops(folder, side):
    photograph, rng = cv2.imread(PHOTOGRAPH), np.random.default_rng(0)
    files = {str(number): folder / f"{number}.jpg" for number in range(COUNT)}
    for path in files.values():
        top, left = rng.integers(np.subtract(photograph.shape[:2], side))
        cv2.imwrite(path, photograph[top : top + side, left : left + side])
    return files


def bare_loop(files, notes):
    return map(cv2.imread, files.values())


def read_all(reader, files):
    deque(reader(files, []), maxlen=0)


def row(side, readers):
    with tempfile.TemporaryDirectory() as folder:
        files = crops(Path(folder), side)
        seconds = best_seconds({name: partial(read_all, r, files) for name, r in readers.items()})
    return [f"{side}×{side}", *(f"{1000 * each:.0f}" for each in seconds.values())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", metavar="FILE", help="defines another image_batches")
    readers = {"specgate": image_batches, "cv2.imread": bare_loop}
    if baseline := parser.parse_args().baseline:
        readers["baseline"] = runpy.run_path(baseline)["image_batches"]
    rows = (row(side, readers) for side in SIDES)
    print_table(f"Milliseconds for {COUNT:,} JPEG files", ["size", *readers], rows)
