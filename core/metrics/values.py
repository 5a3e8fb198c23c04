"""Measure how far predicted numbers fall from the true ones."""

import math
from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.jit import kernel
from core.metrics.outcomes import Outcomes


class Errors(NamedTuple):
    r2: float | None  # None where the target does not vary
    rmse: float
    mae: float


def errors(outcomes: Outcomes) -> Errors:
    # In units of a power of two near the largest value, squares neither overflow nor vanish, and no bit changes.
    unit = 2.0 ** max(math.frexp(np.abs(outcomes.actual).max())[1] - 1, -1000)
    variance, squared, absolute = _moments(outcomes.actual, outcomes.predictions(), outcomes.weights, 1 / unit)
    return Errors(1 - squared / variance if variance else None, math.sqrt(squared) * unit, absolute * unit)


def mean_of(outcomes: Outcomes) -> float:
    return float((outcomes.actual * (outcomes.weights / outcomes.weights.sum())).sum())


@kernel
def _moments(actual: Floats, predicted: Floats, weights: Floats, scale: float) -> tuple[float, float, float]:
    origin = actual[0] * scale  # Measured from one of its own values, a large offset swamps nothing.
    total, shifted = 0.0, 0.0
    for row in range(len(actual)):
        total += weights[row]
        shifted += weights[row] * (actual[row] * scale - origin)
    variance, squared, absolute = 0.0, 0.0, 0.0
    for row in range(len(actual)):
        error = predicted[row] * scale - actual[row] * scale
        variance += weights[row] * (actual[row] * scale - origin - shifted / total) ** 2
        squared += weights[row] * error**2
        absolute += weights[row] * abs(error)
    return variance / total, squared / total, absolute / total
