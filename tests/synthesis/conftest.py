import numpy as np
import pytest
from PIL import Image

from checkout import ROOT


def photo(name, mode):
    picture = Image.open(ROOT / "resources" / "photos" / f"{name}.png").convert(mode)
    return np.asarray(picture.resize((48, 40), Image.Resampling.BOX)) / 255


@pytest.fixture(scope="session")
def raccoon():
    return photo("raccoon", "L")


@pytest.fixture(scope="session")
def ascent():
    return photo("ascent", "L")


@pytest.fixture(scope="session")
def colour():
    return photo("raccoon", "RGB")
