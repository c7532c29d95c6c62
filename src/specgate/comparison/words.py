"""The words and numbers that the terminal and the page share."""

from collections.abc import Iterator

from specgate.comparison.result import Alignment, ComparisonResult, LayerPair, Predicted, Stimulus

MARK = "†"
MARK_MEANS = f"{MARK} says little here: shuffled stimuli give much the same."
LEVEL = 0.05  # of an adjusted p-value
LACKING = 0.5  # a side lacks a task of which it predicts less than this
FAINT = 0.02  # of the variance
STABLE = 0.7  # under this, the folds chose different tasks
MOST_NAMED = 5  # pairs in one sentence


def outcome(pair: LayerPair) -> str:
    caveats = ["vacuous"] * pair.vacuous + ["ill-determined"] * pair.ill_determined
    return ", ".join(["different" if pair.distinguishable else "same", *caveats])


def number(value: float | None, digits: int = 6) -> str:
    return "undefined" if value is None else f"{value:.{digits}g}"


def share(value: float | None) -> str:
    """Three decimals, of which rounding never makes a perfect score.

    >>> share(0.25), share(-1e-9), share(0.9999), share(1 - 1e-15)
    ('0.250', '0.000', '>0.999', '1.000')
    """
    if value is None:
        return "–"
    return ">0.999" if 0.9995 <= value < 1 - 1e-9 else f"{value:z.3f}"


def interval(found: Alignment | Predicted) -> str:
    value = share(found.value if isinstance(found, Alignment) else found.share)
    if found.low is None:
        return value
    return f"{value} [{share(found.low)}, {share(found.high)}]"


def p_value(p: float | None) -> str:
    return "–" if p is None else f"{p:.2g}"


def marked(pair: LayerPair, name: str, digits: int = 6) -> str:
    """A score or the gap, with a mark if it says nothing at this size."""
    value = pair.gap if name == "gap" else pair.scores[name]
    return number(value, digits) + MARK * (name in pair.uninformative)


def above_chance(pair: LayerPair) -> bool:
    p = pair.cka_test.adjusted_p
    return p is not None and p <= LEVEL


def is_match(pair: LayerPair) -> bool:
    """Whether Y is the layer that X is most like, and no test puts that down to chance."""
    test = pair.cka_test
    untested = test.value is not None and test.adjusted_p is None
    return pair.best and (untested or above_chance(pair))


def lead(found: ComparisonResult) -> str:
    """The answer in a few sentences."""
    pairs = found.pairs
    same = list(filter(_is_same, pairs))
    verdicts = list(_verdicts(pairs, same))
    statistics = list(_of_one_pair(pairs[0]) if len(pairs) == 1 else _of_many_pairs(found))
    if 0 < found.permutations < 1 / LEVEL - 1:
        statistics.append(f"With so few shuffles, p cannot reach {LEVEL}.")
    return " ".join(verdicts + statistics if same else statistics + verdicts)


def _is_same(pair: LayerPair) -> bool:
    return not (pair.distinguishable or pair.vacuous)


def _of_many_pairs(found: ComparisonResult) -> Iterator[str]:
    pairs = found.pairs
    if best := [pair for pair in pairs if is_match(pair) and not _is_same(pair)]:
        strongest = sorted(best, key=lambda pair: -(pair.cka_test.value or 0))[:MOST_NAMED]
        named = [
            f"{pair.x.short_name} is most like {pair.y.short_name} ({share(pair.cka_test.value)})"
            for pair in best
            if pair in strongest
        ]
        rest = f" The table has {len(best) - MOST_NAMED} more." * (len(best) > MOST_NAMED)
        yield f"By unbiased CKA, X's {'; '.join(named)}.{rest}"
    if any(pair.cka_test.adjusted_p is not None for pair in pairs):
        count = sum(map(above_chance, pairs))
        some = "all" if count == len(pairs) else count or "none"
        yield (
            f"Of the {len(pairs):,} pairs, {some} {'is' if count < 2 else 'are'} more alike than "
            f"chance (adjusted p ≤ {LEVEL}, on {found.stimuli:,} stimuli)."
        )


def task_in_words(pair: LayerPair, owner: str) -> str:
    """What `owner`, x or y, decodes and the other side does not. Empty without a prediction."""
    other = "y" if owner == "x" else "x"
    found, has, lacks = _predicted(pair, owner), owner.upper(), other.upper()
    if found.share is None or found.task_share is None or found.task_variance is None:
        return ""
    if found.task_share >= LACKING:
        return (
            f"No task was found that only {has} decodes: of the hardest, {lacks} still predicts "
            f"{share(found.task_share)}."
        )
    text = (
        f"{has} decodes a task of which {lacks} predicts {share(found.task_share)} on held-out "
        f"stimuli. It {'is faint, with' if found.task_variance < FAINT else 'carries'} "
        f"{100 * found.task_variance:.3g}% of {has}'s variance."
    )
    if found.share < LACKING / 10:
        return f"{text} This is only an example, as {lacks} predicts next to nothing of {has}."
    if found.task_stability is not None and found.task_stability < STABLE:
        return f"{text} This is only an example, as other folds chose other tasks."
    return text


def lacked_ends(pair: LayerPair, owner: str) -> dict[str, list[Stimulus]]:
    """The stimuli at the two ends of that task, if the other side does lack it."""
    found = _predicted(pair, owner)
    is_lacking = found.task_share is not None and found.task_share < LACKING
    return found.task_ends if is_lacking and found.task_ends else {}


def stimulus_names(stimuli: list[Stimulus]) -> str:
    if stimuli[0].label is None:
        return f"rows {', '.join(str(each.row) for each in stimuli)} (counted from 0)"
    return ", ".join(str(each.label) for each in stimuli)


def _predicted(pair: LayerPair, owner: str) -> Predicted:
    return pair.y_from_x if owner == "y" else pair.x_from_y


def _of_one_pair(pair: LayerPair) -> Iterator[str]:
    test = pair.cka_test
    if test.p is not None:
        likeness = "more" if above_chance(pair) else "not clearly more"
        yield (
            f"X and Y are {likeness} alike than chance: unbiased CKA is {interval(test)}, where "
            f"chance gives up to {share(test.chance)} (p = {p_value(test.p)})."
        )
    if pair.y_from_x.share is not None:
        yield (
            f"On held-out stimuli, X predicts {share(pair.y_from_x.share)} of Y's variance "
            f"and Y {share(pair.x_from_y.share)} of X's, where chance gives 0."
        )


def _verdicts(pairs: list[LayerPair], same: list[LayerPair]) -> Iterator[str]:
    if len(pairs) == 1:
        yield f"The exact verdict is: {outcome(pairs[0])}."
        return
    named = [
        f"{pair.x.short_name} with {pair.y.short_name}" + " (ill-determined)" * pair.ill_determined
        for pair in same[:MOST_NAMED]
    ]
    if same:
        rest = f"; and {len(same) - MOST_NAMED} more" * (len(same) > MOST_NAMED)
        yield f"These match, as no linear readout tells them apart: {'; '.join(named)}{rest}."
    if vacuous := sum(pair.vacuous for pair in pairs):
        yield f"For {vacuous} of the {len(pairs)} pairs, the verdict is vacuous at this size."
    elif not same:
        yield "No pair is exactly the same to a linear readout."
