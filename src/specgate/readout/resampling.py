"""What the statistics share: ways to split the stimuli, and the level of an interval."""

from math import ceil
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Indices: TypeAlias = NDArray[np.intp]


def split_stimuli(stimuli: int, parts: int, seed: int) -> list[Indices]:
    """Even parts, at random, since files often list their stimuli class by class."""
    order = np.random.default_rng(seed).permutation(stimuli)
    return [np.sort(part) for part in np.array_split(order, parts)]


def stimulus_parts(stimuli: int, pairs: int, seed: int = 0) -> list[Indices]:
    """The fewest parts within which there are at most about `pairs` pairs of stimuli in all."""
    count = ceil(stimuli * (stimuli - 1) / 2 / pairs)
    return split_stimuli(stimuli, max(1, min(count, stimuli // 4)), seed)


def check_confidence(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, but is {confidence}")
