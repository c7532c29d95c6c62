import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(379)


@pytest.fixture
def rotation(rng):
    """Draws a random matrix with orthonormal rows."""
    return lambda rows, columns=None: np.linalg.qr(rng.standard_normal((columns or rows, rows))).Q.T
