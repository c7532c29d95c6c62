"""The verdicts are those that the mathematics gives, and say when they show nothing."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import specgate
from specgate.experiments.audit.responses import EPS32, EPS64, transformed
from specgate.report.study import words
from specgate.report.study.figures import drawings
from specgate.report.style import house_style
from specgate.settings.studies import BUILT_IN

RNG = np.random.default_rng(1)
MAPS = gaussian_filter(RNG.normal(size=(5, 12, 15)), (0, 1, 1)) + RNG.uniform(0, 0.2, (5, 1, 1))
RIGID = {"transpose", "flip"}
REORDERED = RIGID | {"row_column_permutation", "circular_shift"}
SHUFFLED = REORDERED | {"pixel_shuffle"}
AFFINE = {"gain", "offset", "negation"}
BLIND_TO = {
    "gate": AFFINE | REORDERED,
    "gate_uncentered": {"gain", "negation"} | REORDERED,
    "participation": AFFINE | REORDERED,
    "difference_energy": AFFINE | RIGID,
    "mean": SHUFFLED | {"noise", "blur", "illumination_ramp"},
    "max": SHUFFLED | {"gamma", "quantization"},
    "std": SHUFFLED | {"offset", "negation"},
    "dct_0_1": {"offset"},
    "dct_1_1": {"offset", "transpose", "illumination_ramp"},
    "stable_rank": AFFINE | REORDERED,
    "effective_rank": AFFINE | REORDERED,
    "kurtosis": AFFINE | SHUFFLED,
    "active_fraction": SHUFFLED | {"gain", "clipping"},  # which keeps every sign of these maps
}


def having(findings, descriptor, verdict="invariant"):
    row = findings["verdict"].sel(descriptor=descriptor)
    return set(row["transformation"].values[row.values == verdict])


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_the_matrix_is_the_theorys_at_any_scale(findings_of, scale):
    findings = findings_of(scale * MAPS, BUILT_IN)
    assert {name: having(findings, name) for name in BUILT_IN} == BLIND_TO
    assert not (findings["verdict"] == "fails").any()
    assert not findings["vacuous"].any()


def test_a_faint_leak_is_seen_and_large_rounding_is_not_mistaken_for_one(findings_of):
    findings = findings_of(MAPS[:2], leaky=lambda F: F.std() + 1e-10 * F.mean())
    assert "offset" in having(findings, "leaky", "sensitive")
    assert having(findings_of(1e7 + MAPS[:2], ["gate"]), "gate") == BLIND_TO["gate"]


def test_a_sum_that_swallows_small_probes_is_not_called_sensitive(findings_of):
    x = np.linspace(-1, 1, 15)
    odd = [np.outer(np.sin(k * x), np.ones(15)) for k in range(1, 9)]
    assert having(findings_of(odd, ["mean"]), "mean") >= BLIND_TO["mean"]


def test_effect_sizes_are_in_units_of_the_spread(findings_of):
    cell = findings_of(MAPS, ["max"]).sel(descriptor="max", transformation="gain")
    peaks = MAPS.max(axis=(1, 2))
    assert cell["share_moved"] == 1
    assert cell["median_effect"] == pytest.approx(9 * np.median(peaks) / peaks.std(ddof=1))
    assert cell["largest_change"] == pytest.approx(9 * peaks.max())


def test_float32_is_judged_by_its_own_rounding(findings_of):
    findings = findings_of(
        MAPS[:3],
        single=lambda F: float(F.astype(np.float32).std()),
        cast=lambda F: F.astype(np.float32).std(dtype=np.float64),
        late=lambda F: np.float32(F.std()),
        double=np.std,
        rank=lambda F: np.linalg.matrix_rank(F),
    )
    assert findings["eps"].values.tolist() == [EPS32] * 3 + [EPS64] * 2
    for name in ("single", "cast", "late", "double"):
        assert having(findings, name) == BLIND_TO["std"]


def test_failures_name_the_map_and_spare_the_other_descriptors(findings_of):
    def choosy(F):
        if F[0, 0] == 10 + MAPS[3, 0, 0]:
            raise ValueError("not this one")
        return F.sum()

    layers = {f"map{i}": [10 + F] for i, F in enumerate(MAPS)}
    findings = findings_of(layers, ["gate"], 1, choosy=choosy, log=lambda F: np.log(F).mean())
    assert having(findings, "gate") == BLIND_TO["gate"]
    assert having(findings, "log", "fails") == {"negation"}
    assert "after negation, it returned nan" in words.sentence(findings.sel(descriptor="log"))
    assert words.sentence(findings.sel(descriptor="choosy")) == (
        "fails: on map3, it raised ValueError: not this one."
    )


def test_unusable_maps_are_counted_apart(findings_of):
    def contrast(F):
        assert np.isfinite(F).all()
        return float(F.max() - F.mean()) / float(np.ptp(F))

    holed = np.where(np.eye(12, 15), np.nan, MAPS[0])
    layers = {"mixed": [*MAPS[:3], np.ones((12, 15)), holed], "thin": MAPS[:2, :1]}
    findings = findings_of(layers, ["gate", "kurtosis"], contrast=contrast)
    assert findings["count"].values.tolist() == [[3, 1, 0, 1], [0, 0, 2, 0]]
    assert not (findings["verdict"] == "fails").any()
    assert np.isfinite(findings["rank_correlation"]).all()
    median = findings["distribution"].sel(layer="mixed", quantile=0.5, descriptor="gate")
    assert median == pytest.approx(np.median(specgate.gate(MAPS[:3])))


def test_invariance_that_shows_nothing_is_called_vacuous(findings_of):
    centered = MAPS - MAPS.mean(axis=(1, 2), keepdims=True)
    mean = findings_of(centered, ["mean"]).sel(descriptor="mean")
    assert mean["vacuous"].sel(transformation="gain")
    assert "offset" in words.sentence(mean).partition("vacuously")[0]

    masks = 0.1 + 0.6 * (MAPS[:, :, :12] + MAPS[:, :, :12].mT > 0.2)
    cells = findings_of(masks, ["dct_0_1"]).sel(descriptor="dct_0_1")
    untested = cells["transformation"].values[cells["vacuous"].values]
    assert set(untested) == {"transpose", "gamma", "quantization"}


def test_collisions_have_one_value_and_two_looks(findings_of):
    twin = RNG.permutation(MAPS[0].ravel()).reshape(MAPS[0].shape)
    row = findings_of([*MAPS, twin], ["std"]).sel(descriptor="std")
    assert sorted(row["collision_map"].sel(pair="found").values) == [0, 5]
    for pair in ("transformed", "found"):
        first, second = row["collision_value"].sel(pair=pair).values
        assert first == pytest.approx(second, rel=1e-14)
        pictures = row["collision_picture"].sel(pair=pair).values.reshape(2, -1)
        assert abs(np.corrcoef(pictures)[0, 1]) < 0.3


def test_rankings_that_agree(findings_of):
    findings = findings_of(MAPS, ["gate", "participation"], 1, constant=lambda F: 1)
    assert words.alike(findings) == [("gate", "participation", pytest.approx(-1))]


def test_each_case_changes_the_map_and_leaves_the_original(findings_of):
    F = MAPS[0].copy()
    cases = range(1, findings_of(MAPS[:1], ["max"]).sizes["case"])
    assert not any(np.array_equal(transformed(F, case, 0), F) for case in cases)
    assert np.array_equal(F, MAPS[0])


def test_figures_of_one_map_with_hostile_names(findings_of):
    findings = findings_of({"$\\frac{$\n": MAPS[:1]}, ["gate"], broken=lambda F: None)
    assert words.sentence(findings.sel(descriptor="gate")).count("sees pixel shuffle") == 1
    with house_style():
        figures = {name: draw(findings) for name, draw in drawings().items()}
        figures["layers"].draw_without_rendering()
    assert figures["layers"].axes[0].get_yticklabels()[0].get_text() == "$\\frac{$ "
    texts = [text.get_text() for text in figures["matrix"].axes[0].texts]
    assert [texts.count(word) for word in ("blind", "sees", "fails")] == [7, 7, 14]


@pytest.mark.parametrize("working", [["gate"], []])
def test_figures_offer_no_curve_or_scale_for_a_descriptor_that_fails(findings_of, working):
    findings = findings_of(MAPS, working, broken=lambda F: None)
    with house_style():
        curves, layers = (drawings()[name](findings) for name in ("curves", "layers"))
    assert [text.get_text() for legend in curves.legends for text in legend.get_texts()] == working
    empty = [axes for axes in layers.axes if axes.texts and axes.texts[0].get_text() == "no values"]
    assert [axes.get_title("left") for axes in empty] == ["broken"]


def test_close_values_get_ticks_that_differ(findings_of):
    findings = findings_of(1 + 1e-3 * MAPS, ["mean"])
    with house_style():
        axes = drawings()["layers"](findings).axes[0]
    labels = [tick.get_text() for tick in axes.get_xticklabels()]
    assert len(set(labels)) == len(labels) > 1
