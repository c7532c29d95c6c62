import math

import pytest

from specgate.report.claims import Claim, one_family
from specgate.report.ledger import agrees, verdict


@pytest.mark.parametrize(
    ("printed", "kind", "right", "wrong"),
    [
        ("384", "count", 384, 383),
        ("0.771672", "digits", 0.7716724, 0.7716726),
        ("-0.00893", "digits", -0.008934, 0.008934),
        ("0.000000", "digits", -1e-9, 1e-6),
        ("41", "digits", 40.6, 40.4),
        ("3.33e-16", "roundoff", 3.3e-15, 3.4e-15),
    ],
)
def test_each_kind_of_agreement(printed, kind, right, wrong):
    assert agrees(right, printed, kind)
    assert not any(agrees(value, printed, kind) for value in (wrong, math.nan, math.inf))


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ("generated.size", "not comparable"),
        ("generated.parameters.blob.width", "not comparable"),
        ("generated.parameters.edge.width", "differs"),
        ("generated.families", "differs"),
        ("noise.seed", "differs"),
    ],
)
def test_only_a_setting_that_matters_excuses_a_claim(changed, expected):
    assert verdict(Claim("id", 0.5, one_family("blob")), "0.7", "digits", [changed]) == expected


def test_a_claim_that_was_not_computed_never_passes():
    assert verdict(None, "1", "count", []) == "differs"
    assert verdict(None, "1", "count", ["generated.families"]) == "not comparable"
