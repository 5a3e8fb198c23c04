"""Find the best place to cut one sorted list."""

from typing import Any

import numpy as np

from core.arrays import Integer, Words
from core.grow.criteria import NO_SPLIT, TIE
from core.grow.exact.costs import BACKWARD, FORWARD, running_costs
from core.grow.exact.state import Sweep, Targets
from core.grow.exact.words import count_positives, differ, has_long_runs, label_of, row_of, run_length
from core.grow.limits import GINI, SQUARED_ERROR
from core.intrinsics import float_bits, signed
from core.jit import inlined, subroutine


@inlined
def best_cut(
    targets: Targets, sweep: Sweep, work: Any, words: Words, fewest: Integer, most: Integer, direction: Integer
) -> tuple[float, int]:
    """The gain and the left side's size, from `fewest` to `most`; the first on ties. `direction` is monotonic."""
    if fewest > most:
        return NO_SPLIT, 0
    if direction == 0 and (
        targets.criterion == SQUARED_ERROR or (targets.criterion == GINI and targets.n_classes == 2)
    ):
        return _by_moments(targets, sweep, work, words, fewest, most)
    return by_costs(targets, sweep, work, words, fewest, most, direction)


@inlined
def _by_moments(
    targets: Targets, sweep: Sweep, work: Any, words: Words, fewest: Integer, most: Integer
) -> tuple[float, int]:
    """Gini on two classes is twice the squared error of 0 and 1, and both need only a running weight and sum."""
    sizes, totals = sweep.sums[0], sweep.sums[1]
    weights = sizes if targets.is_unweighted else sweep.sums[2]
    # Every step stores, and only a change of value keeps what was stored: nothing branches.
    n_cuts, size, total, centre = np.uint64(0), 0.0, 0.0, work.centre
    following = words[1:]
    if targets.is_unweighted and targets.n_classes and has_long_runs(words):
        start, end = 0, run_length(words)
        while end <= min(most, len(words) - 1):
            total += count_positives(words[start:end])
            sizes[n_cuts], totals[n_cuts] = end, total
            n_cuts += np.uint64(1)
            start, end = end, end + run_length(words[end:])
    elif targets.is_unweighted and targets.n_classes:
        positives = 0
        for position in range(most):
            positives += signed(label_of(words[position]))
            sizes[n_cuts], totals[n_cuts] = position + 1, positives
            n_cuts += np.uint64(differ(words[position], following[position]))
    elif targets.is_unweighted:
        for position in range(most):
            total += targets.values[row_of(words[position])] - centre
            sizes[n_cuts], totals[n_cuts] = position + 1, total
            n_cuts += np.uint64(differ(words[position], following[position]))
    else:
        for position in range(most):
            row = row_of(words[position])
            size += targets.weights[row]
            total += targets.weights[row] * (targets.values[row] - centre)
            sizes[n_cuts], weights[n_cuts], totals[n_cuts] = position + 1, size, total
            n_cuts += np.uint64(differ(words[position], following[position]))

    first = np.uint64(0)
    while first < n_cuts and sizes[first] < fewest:
        first += np.uint64(1)
    if first == n_cuts:
        return NO_SPLIT, 0
    # A cut's index rides in the last bits of its gain, so that one integer maximum, which vectorises, finds both.
    mask = 0xFFF if n_cuts <= 0xFFF else 0x3FFFF if n_cuts <= 0x3FFFF else 0x3FFFFFF
    node_weight, node_total, best = work.weight, work.total, 0
    for cut in range(first, n_cuts):
        bits = float_bits(_spread(weights[cut], totals[cut], node_weight, node_total))
        best = max(best, (bits | mask) - signed(cut))
    cut = mask - (best & mask)
    gain = _spread(weights[cut], totals[cut], node_weight, node_total) / node_weight
    return 2 * gain if targets.n_classes else gain, int(sizes[cut])


@inlined
def _spread(weight: float, total: float, node_weight: float, node_total: float) -> float:
    """The drop in squared error, times the node's weight."""
    difference = total * node_weight - weight * node_total
    return difference * difference / max(weight * (node_weight - weight), node_weight * weight * 1e-16, 1e-300)


@subroutine
def by_costs(
    targets: Targets, sweep: Sweep, work: Any, words: Words, fewest: Integer, most: Integer, direction: Integer
) -> tuple[float, int]:
    left_costs, left_values = running_costs(targets, sweep, words, work.centre, FORWARD)
    right_costs, right_values = running_costs(targets, sweep, words, work.centre, BACKWARD)
    best_cost, best_size, margin = np.inf, 0, TIE * work.cost
    for size in range(fewest, most + 1):
        left, right = np.uint64(size - 1), np.uint64(len(words) - size - 1)
        cost = left_costs[left] + right_costs[right]
        if (cost < best_cost - margin) & differ(words[left], words[np.uint64(size)]):
            if direction and not _is_monotonic(work, left_values[left], right_values[right], direction):
                continue
            best_cost, best_size = cost, size
    return max(left_costs[len(words) - 1] - best_cost, 0.0) if best_size else NO_SPLIT, best_size


@inlined
def _is_monotonic(work: Any, left: float, right: float, direction: Integer) -> bool:
    is_within = work.lower <= min(left, right) + work.centre and max(left, right) + work.centre <= work.upper
    return bool(is_within and (right - left) * direction >= 0)
