"""Where another library's private name or event is missing, nothing goes wrong in silence."""

import sys

import pytest

WITHOUT_A_NAME = """
import torch
import specgate

del torch._C._functorch.is_legacy_batchedtensor
from specgate.nn import gate, kernel

kernel.summarize = None  # the plain formula does without it
x = torch.rand(2, 3, 5, 4, dtype=torch.float64, requires_grad=True)
gates = gate(x)
gates.sum().backward()
Z = x - x.mean((2, 3), keepdim=True)
p = torch.linalg.svdvals(Z) ** 2 / Z.square().sum((2, 3))[..., None]
right = 1 / 2 + (4 * p.square().sum(2) - 1) / 6
torch.testing.assert_close(gates.reshape(2, 3), right)
torch.testing.assert_close(x.grad, torch.autograd.grad(right.sum(), x)[0])
"""


@pytest.mark.slow
def test_the_layer_takes_its_plain_formula(checkout):
    checkout.run([sys.executable, "-c", WITHOUT_A_NAME])


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--no-hooks"]], ids=["before the jobs", "in each job"])
def test_a_run_stops_without_snakemakes_event(checkout, flags):
    deaf = "\nEngine.when_planned = lambda self, action: None\n"
    checkout.append("src/specgate/pipeline/snakemake_internals.py", deaf)
    checkout.configure(noise={"seed": 5})
    before = checkout.records()
    done = checkout.snakemake("paper", *flags, check=False)
    assert done.returncode
    assert "the results could not be locked" in done.output
    assert checkout.records() == before
    assert flags or (checkout.results / "experiments/generated/noise.nc").exists()
