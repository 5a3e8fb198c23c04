"""The cost (weight times impurity) and the value of every prefix or suffix of a list, under each criterion."""

from typing import Any

import numpy as np

from core.arrays import Floats, Integer, Words
from core.grow.criteria import poisson_cost, x_log_x
from core.grow.exact.state import Sweep, Targets
from core.grow.exact.words import label_of, row_of
from core.grow.limits import ABSOLUTE_ERROR, ENTROPY, GINI, POISSON
from core.heap import pop, push
from core.intrinsics import signed
from core.jit import inlined, subroutine

FORWARD, BACKWARD = np.int64(0), np.int64(1)


@subroutine
def running_costs(targets: Targets, sweep: Sweep, words: Words, centre: float, way: Integer) -> tuple[Any, Any]:
    """Entry i of each array speaks of the first i + 1 words, or of the last.

    Each side is summed from its own end, never found by subtraction, so that one huge weight cannot swamp the rest.
    A value is the mean or the median less `centre`, or the share of the second class.
    """
    costs, values = sweep.sums[2 * way], sweep.sums[2 * way + 1]
    first, step = (len(words) - 1, -1) if way else (0, 1)
    if targets.criterion <= ENTROPY:
        _class_costs(targets, sweep, words, first, step, costs, values)
    elif targets.criterion == ABSOLUTE_ERROR:
        _median_costs(targets, sweep, words, first, step, centre, costs, values)
    else:
        weight, total = 0.0, 0.0
        for count in range(len(words)):
            row = row_of(words[first + count * step])
            weight += targets.weights[row]
            total += targets.weights[row] * (targets.values[row] - centre)
            values[count] = total / weight
            costs[count] = poisson_cost(weight, total) if targets.criterion == POISSON else -total * values[count]
    return costs, values


@inlined
def _class_costs(
    targets: Targets, sweep: Sweep, words: Words, first: int, step: int, costs: Floats, values: Floats
) -> None:
    totals, terms = sweep.by_class[0], sweep.by_class[1]
    weight, all_terms = 0.0, 0.0
    for count in range(len(words)):
        word = words[np.uint64(first + count * step)]
        label = label_of(word)
        added = 1.0 if targets.is_unweighted else targets.weights[row_of(word)]
        weight += added
        total = totals[label] + added
        totals[label] = total
        if targets.criterion == GINI:
            all_terms += added * (2 * total - added)
            costs[count] = weight - all_terms / weight
        else:
            term = targets.x_log_x[np.uint64(total)] if targets.is_unweighted else x_log_x(total)
            all_terms += term - terms[label]
            terms[label] = term
            costs[count] = (targets.x_log_x[count + 1] if targets.is_unweighted else x_log_x(weight)) - all_terms
        if targets.n_classes == 2:
            values[count] = totals[1] / weight
    for count in range(min(len(words), targets.n_classes)):
        label = label_of(words[count]) if len(words) < targets.n_classes else np.uint64(count)
        totals[label] = terms[label] = 0.0


@inlined
def _median_costs(
    targets: Targets, sweep: Sweep, words: Words, first: int, step: int, centre: float, costs: Floats, values: Floats
) -> None:
    """Two heaps meet at the weighted median: the lower one, keyed by negated values, is the least to hold half."""
    low_keys, low_rows, high_keys, high_rows = sweep.sums[4], sweep.items[0], sweep.sums[5], sweep.items[1]
    n_low, n_high = signed(0), signed(0)
    excess, spread = 0.0, 0.0  # the lower heap's weight less the upper's; the upper's weighted sum less the lower's
    for count in range(len(words)):
        row = signed(row_of(words[first + count * step]))
        value, weight = targets.values[row] - centre, targets.weights[row]
        goes_low = n_low == 0 or value <= -low_keys[0]
        while True:
            if goes_low:
                push(low_keys, low_rows, n_low, -value, row)
                n_low, excess, spread = n_low + 1, excess + weight, spread - weight * value
            else:
                push(high_keys, high_rows, n_high, value, row)
                n_high, excess, spread = n_high + 1, excess - weight, spread + weight * value
            if excess < 0 and n_high > 0:
                value, row, goes_low = high_keys[0], signed(pop(high_keys, high_rows, n_high)), True
                n_high -= 1
            elif n_low > 1 and excess > 2 * targets.weights[low_rows[0]] * (1 + 1e-12):
                value, row, goes_low = -low_keys[0], signed(pop(low_keys, low_rows, n_low)), False
                n_low -= 1
            else:
                break
            weight = 2 * targets.weights[row]  # It leaves one side and joins the other.
        median = -low_keys[0]
        costs[count] = spread + median * excess
        values[count] = median
        # Where the weight parts exactly in two, the median lies halfway between the two middle values.
        if n_high > 0 and excess <= 1e-12 * targets.weights[low_rows[0]]:
            values[count] = median / 2 + high_keys[0] / 2
        elif n_low > 1 and excess >= 2 * targets.weights[low_rows[0]] * (1 - 1e-12):
            values[count] = median / 2 - (low_keys[1] if n_low == 2 else min(low_keys[1], low_keys[2])) / 2
