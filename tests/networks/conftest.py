"""The libraries come as fixtures, so that the quick tests never load them."""

import numpy as np
import pytest
from PIL import Image

from checkout import ROOT


@pytest.fixture
def torch():
    library = pytest.importorskip("torch")
    library.manual_seed(0)
    return library


@pytest.fixture
def timm(torch):
    return pytest.importorskip("timm")


@pytest.fixture
def transformers(torch):
    return pytest.importorskip("transformers")


@pytest.fixture(scope="session")
def photo():
    """A colour photograph of 192×256, in 8 bits."""
    with Image.open(ROOT / "resources" / "photos" / "raccoon.png") as image:
        return np.array(image.convert("RGB").resize((256, 192)))


@pytest.fixture
def inputs(torch, photo):
    """Two normalized inputs of any size, from the photograph."""

    def of_size(height, width):
        x = torch.from_numpy(np.array(Image.fromarray(photo).resize((width, height))))
        x = x.permute(2, 0, 1) / 64 - 2
        return torch.stack([x, x.flip(0, 1)])

    return of_size


@pytest.fixture
def small(torch):
    nn = torch.nn
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Dropout(0.5)]
    head = [nn.Conv2d(4, 6, 3, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, 5)]
    return nn.Sequential(*layers, *head)
