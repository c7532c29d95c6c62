"""Fixtures for the tests, and for the examples in the source."""

import importlib.util
import os

import numpy as np
import pytest
from filelock import FileLock

from checkout import Checkout

# Looking for examples imports each module, and these need an extra.
NEEDS = {
    "src/specgate/networks": "torch",
    "src/specgate/nn": "torch",
    "src/specgate/sources/formats/dicom.py": "pydicom",
    "src/specgate/sources/formats/hdf5.py": "h5py",
    "src/specgate/sources/formats/matlab_hdf5.py": "h5py",
    "src/specgate/sources/formats/nifti.py": "nibabel",
    "src/specgate/sources/formats/pytorch.py": "torch",
    "src/specgate/sources/formats/zarr_store.py": "zarr",
}
collect_ignore = [path for path, library in NEEDS.items() if not importlib.util.find_spec(library)]


@pytest.fixture(autouse=True, scope="session")
def _numpy_in_examples(doctest_namespace):
    doctest_namespace["np"] = np


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The small study, built once for all of pytest's workers. Do not change it."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    with FileLock(shared / "built.lock"):
        if not (shared / "built").exists():
            building = Checkout.fresh(tmp_path_factory.mktemp("building"))
            building.snakemake()
            building.root.rename(shared / "built")
    return Checkout(shared / "built")


@pytest.fixture
def checkout(built, tmp_path):
    """A copy of the small study, to change at will."""
    return built.copy(tmp_path / "copy")
