"""How alike each pair of layers is, and how sure that is, as a dataset's variables.

The arguments are configurations. What there are too few stimuli for is NaN.
"""

from collections.abc import Iterator
from itertools import product
from math import nan
from typing import Any, TypeAlias

import numpy as np

from specgate.numeric import Floats
from specgate.readout.alignment import FEWEST_TO_TEST, MAX_SHUFFLED, cka_tests
from specgate.readout.distances import MAX_PAIRS, RankedDistances
from specgate.readout.prediction import FEWEST_TO_PREDICT, predictivities
from specgate.readout.resampling import stimulus_groups

CONFIDENCE = 0.95
FOLDS = 5
ROUGH_UNDER = 30  # stimuli

Variables: TypeAlias = dict[str, tuple[Any, ...]]


def alignment(xs: list[Floats], ys: list[Floats], permutations: int, seed: int) -> Variables:
    tests = []
    if len(xs[0]) >= FEWEST_TO_TEST:
        rows = cka_tests(xs, ys, confidence=CONFIDENCE, permutations=permutations, seed=seed)
        tests = [test for row in rows for test in row]
    fields = {
        "low": "low end of the 95% interval of unbiased CKA",
        "high": "high end of the 95% interval of unbiased CKA",
        "p": "p-value of unbiased CKA, by shuffling the stimuli",
        "adjusted_p": "that p-value, adjusted for the number of pairs",
        "chance": "unbiased CKA that shuffled stimuli stay under 95% of the time",
    }
    return {
        f"cka_{field}": _grid([getattr(test, field) for test in tests], xs, ys, about)
        for field, about in fields.items()
    }


def prediction(xs: list[Floats], ys: list[Floats], seed: int) -> Variables:
    M = len(xs[0])
    forward = list(product(range(len(xs)), range(len(xs), len(xs) + len(ys))))
    both_ways = forward + [(j, i) for i, j in forward]
    found = []
    if M >= FEWEST_TO_PREDICT:
        found = predictivities(xs + ys, both_ways, folds=FOLDS, seed=seed, confidence=CONFIDENCE)

    variables = {}
    for x, y, part in (("x", "y", found[: len(forward)]), ("y", "x", found[len(forward) :])):
        fields = {
            "share": (f"{y}_from_{x}", f"share of {y}'s variance that {x} predicts, held out"),
            "low": (f"{y}_from_{x}_low", "low end of its 95% interval"),
            "high": (f"{y}_from_{x}_high", "high end of its 95% interval"),
            "task_share": (f"{y}_task_share", f"share of {y}'s task that {x} predicts, held out"),
            "task_variance": (f"{y}_task_variance", f"share of {y}'s held-out variance along it"),
            "task_stability": (f"{y}_task_stability", "mean correlation with other folds' tasks"),
        }
        for field, (name, about) in fields.items():
            variables[name] = _grid([getattr(each, field) for each in part], xs, ys, about)
        tasks = np.array([each.task for each in part] or np.full((len(forward), M), nan), "f4")
        about = f"the combination of {y}'s features that {x} predicts worst"
        dims = "x", "y", "stimulus"
        variables[f"{y}_task"] = dims, tasks.reshape(len(xs), len(ys), M), {"long_name": about}
    return variables


def distances(xs: list[Floats], ys: list[Floats], seed: int) -> Variables:
    groups = stimulus_groups(len(xs[0]), MAX_PAIRS, seed)
    columns = [RankedDistances(y, groups) for y in ys]
    values, chances = [], []
    for x in xs:
        row = RankedDistances(x, groups)
        values += [row.correlation(column) for column in columns]
        chances += [row.chance(column, CONFIDENCE) for column in columns]
    return {
        "rsa": _grid(values, xs, ys, "rank correlation of the distances between stimuli"),
        "rsa_chance": _grid(chances, xs, ys, "what shuffled stimuli stay under 95% of the time"),
    }


def sampling_notes(xs: list[Floats], ys: list[Floats]) -> Iterator[str]:
    """What a reader should know of the stimuli before trusting intervals and p-values."""
    M = len(xs[0])
    if M < FEWEST_TO_PREDICT:
        yield f"An interval needs {FEWEST_TO_TEST} stimuli, and a prediction {FEWEST_TO_PREDICT}."
    elif max(each.shape[1] for each in xs + ys) >= M - M / FOLDS:
        yield (
            "With more features than training stimuli, even a layer's own copy may predict well "
            "under 1 of it."
        )
    if FEWEST_TO_TEST <= M < ROUGH_UNDER:
        yield f"With only {M} stimuli, the intervals are rough."
    if M > MAX_SHUFFLED:
        yield (
            f"CKA's p-value and chance level come from {MAX_SHUFFLED:,} of the stimuli, and RSA "
            f"from about {MAX_PAIRS:,} of their pairs, each taken at random."
        )
    if repeats := _count_repeats(xs[0], ys[0]):
        yield (
            f"On both sides, {repeats:,} of the stimuli repeat another. A repeat is not really "
            "held out, so predictions look too good, intervals too narrow and p too small."
        )


def _count_repeats(x: Floats, y: Floats) -> int:
    rng = np.random.default_rng(0)
    shadows = np.hstack([each @ rng.standard_normal((each.shape[1], 4)) for each in (x, y)])
    # Coarsely, since a network's last bits depend on a picture's place in its batch.
    return len(x) - len(np.unique((shadows / shadows.std(axis=0)).round(4) + 0.0, axis=0))


def _grid(values: list[float], xs: list[Floats], ys: list[Floats], about: str) -> tuple[Any, ...]:
    shape = len(xs), len(ys)
    array = np.reshape(values, shape) if values else np.full(shape, nan)
    return ("x", "y"), array, {"long_name": about}
