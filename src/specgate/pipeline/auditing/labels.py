"""Prefixes that keep a descriptor's, a transformation's and a model's files apart in one job."""

from collections.abc import Mapping
from pathlib import Path

MODEL, WEIGHTS, TRANSFORMATION = ":model/", ":weights/", ":transformation {}/"


def prefixed(prefix: str, files: Mapping[str, Path]) -> dict[str, Path]:
    return {prefix + label: path for label, path in files.items()}


def under(prefix: str, files: Mapping[str, Path]) -> dict[str, Path]:
    labels = [label for label in files if label.startswith(prefix)]
    return {label.removeprefix(prefix): files[label] for label in labels}


def unprefixed(files: Mapping[str, Path]) -> dict[str, Path]:
    prefixes = (MODEL, WEIGHTS, TRANSFORMATION.partition("{")[0])
    return {label: path for label, path in files.items() if not label.startswith(prefixes)}
