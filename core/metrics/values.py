"""Measure how far predicted numbers fall from the true ones."""

import math
import sys
from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.jit import kernel
from core.metrics.outcomes import Outcomes

_LARGEST = sys.float_info.max  # JSON has no infinity.


class Errors(NamedTuple):
    r2: float | None  # None where the target does not vary
    rmse: float
    mae: float


def errors(outcomes: Outcomes) -> Errors:
    # In units of a power of two near the largest value, squares neither overflow nor vanish, and no bit changes.
    predicted = outcomes.predictions()
    unit = 2.0 ** max(math.frexp(max(np.abs(outcomes.actual).max(), np.abs(predicted).max()))[1] - 1, -1000)
    variance, squared, absolute = _moments(outcomes.actual, predicted, outcomes.weights, 1 / unit)
    r2 = max(1 - squared / variance, -_LARGEST) if variance else None
    return Errors(r2, min(math.sqrt(squared) * unit, _LARGEST), min(absolute * unit, _LARGEST))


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
