"""Impurity from a group's totals: its weight in each class, or for regression its weight and weighted sum."""

import numpy as np

from core.arrays import Floats, Integer
from core.grow.limits import ENTROPY, GINI, SQUARED_ERROR
from core.jit import inlined

NO_SPLIT = -1.0  # as a gain; real gains are never negative
TIE = 1e-11  # Gains closer than this share of a node's cost differ only by the order of a sum.


@inlined
def x_log_x(x: float) -> float:
    """In bits."""
    return x * np.log2(x) if x > 0 else 0.0


@inlined
def poisson_cost(weight: float, total: float) -> float:
    """Infinite for a group with no events, which could only predict zero."""
    return -total * np.log(total / weight) if total > 0 else np.inf


@inlined
def cost_of(criterion: int, totals: Floats, width: Integer) -> float:
    """Weight times impurity. For regression it lacks a term that is the same before and after any split."""
    if criterion > ENTROPY:
        if totals[0] <= 0:
            return 0.0
        return -totals[1] * totals[1] / totals[0] if criterion == SQUARED_ERROR else poisson_cost(totals[0], totals[1])
    weight, terms = 0.0, 0.0
    for column in range(width):
        weight += totals[column]
        terms += totals[column] * totals[column] if criterion == GINI else x_log_x(totals[column])
    if weight <= 0:
        return 0.0
    return weight - terms / weight if criterion == GINI else x_log_x(weight) - terms
