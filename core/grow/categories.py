"""Part a node's categories into two sets, from each category's totals."""

from typing import NamedTuple

import numpy as np

from core.arrays import Bytes, Floats, Integer, Longs
from core.grow.criteria import NO_SPLIT, TIE, cost_of
from core.grow.limits import ENTROPY, Limits
from core.hashing import below, mix, uniform
from core.heap import argsort
from core.intrinsics import signed, trailing_zeros
from core.jit import inlined, subroutine

_ALWAYS_EXHAUSTIVE = 8  # levels
_EVER_EXHAUSTIVE = 12
_POWER_ITERATIONS = 3
_ALL, _LEFT, _RIGHT = range(3)


class Levels(NamedTuple):
    """Room for the categories present in one node. Unknown values are one more level."""

    totals: Floats  # flat (n_levels, width), as `cost_of` reads them; the caller fills it
    counts: Longs  # rows; the caller fills it
    sides: Bytes  # the answer: 0 for left, 1 for right
    keys: Floats
    order: Longs
    sums: Floats  # (3, width)


def empty_levels(n_levels: int, width: int) -> Levels:
    counts, order = np.empty((2, n_levels), np.int64)
    sides = np.empty(n_levels, np.uint8)
    return Levels(np.empty(n_levels * width), counts, sides, np.empty(n_levels), order, np.empty((3, width)))


@subroutine
def best_grouping(limits: Limits, levels: Levels, n_levels: Integer, width: Integer, key: np.uint64) -> float:
    """Fill `levels.sides`, and give the drop in cost, or NO_SPLIT. Only the random splitter uses the key."""
    n_rows = 0
    levels.sums[:, :width] = 0.0
    for level in range(n_levels):
        n_rows += levels.counts[level]
        _move(levels, level, width, _ALL, 1.0)
    has_many_classes = limits.criterion <= ENTROPY and width > 2
    # Order by the target holds the best split (Breiman et al. 1984, theorem 4.5), but only with no size limit.
    order_may_miss = has_many_classes or limits.min_samples_leaf > 1
    is_affordable = n_levels <= _ALWAYS_EXHAUSTIVE or (n_levels <= _EVER_EXHAUSTIVE and 1 << n_levels <= 8 * n_rows)
    is_exhaustive = order_may_miss and is_affordable and not limits.is_random
    if limits.is_random:
        for level in range(n_levels):
            levels.keys[level] = uniform(mix(key, level))
    elif not is_exhaustive:
        _project(levels, n_levels, width, limits.criterion <= ENTROPY)
    if not is_exhaustive:
        argsort(levels.keys, levels.order, n_levels)

    # Each step moves one level across: the next in order, or the one that a Gray code flips.
    parent_cost = cost_of(limits.criterion, levels.sums[_ALL], width)
    only_step = 1 + below(key, n_levels - 1)
    best_gain, best_step, n_left = NO_SPLIT, 0, 0
    levels.sums[_LEFT, :width] = 0.0
    levels.sides[:n_levels] = 1
    for step in range(1, 1 << (n_levels - 1) if is_exhaustive else n_levels):
        level = signed(trailing_zeros(np.uint64(step))) if is_exhaustive else levels.order[step - 1]
        sign = 1 if levels.sides[level] else -1
        levels.sides[level] ^= 1
        n_left += sign * levels.counts[level]
        _move(levels, level, width, _LEFT, float(sign))
        if min(n_left, n_rows - n_left) < limits.min_samples_leaf or (limits.is_random and step != only_step):
            continue
        for column in range(width):
            levels.sums[_RIGHT, column] = levels.sums[_ALL, column] - levels.sums[_LEFT, column]
        left_cost = cost_of(limits.criterion, levels.sums[_LEFT], width)
        gain = parent_cost - left_cost - cost_of(limits.criterion, levels.sums[_RIGHT], width)
        if gain > -np.inf and max(gain, 0.0) > best_gain * (1 + TIE):
            best_gain, best_step = max(gain, 0.0), step
    for position in range(n_levels):
        if is_exhaustive:
            levels.sides[position] = 1 - ((best_step ^ (best_step >> 1)) >> position & 1)
        else:
            levels.sides[levels.order[position]] = position >= best_step
    return best_gain


@inlined
def _move(levels: Levels, level: Integer, width: Integer, into: int, sign: float) -> None:
    sums, totals = levels.sums[into], levels.totals[level * width :]
    for column in range(width):
        sums[column] += sign * totals[column]


@inlined
def _project(levels: Levels, n_levels: Integer, width: Integer, has_classes: bool) -> None:
    """Key each level by its mean target, or by its class shares along their first principal component.

    The second is Coppersmith, Hong and Hosking 1999; the power method starts from the commonest class.
    """
    if not has_classes or width == 2:
        for level in range(n_levels):
            first, second = levels.totals[2 * level], levels.totals[2 * level + 1]
            levels.keys[level] = second / (first + second if has_classes else first)
        return
    everything, direction, following = levels.sums[_ALL], levels.sums[_LEFT], levels.sums[_RIGHT]
    commonest, total = 0, 0.0
    for column in range(width):
        total += everything[column]
        commonest = column if everything[column] > everything[commonest] else commonest
    direction[commonest] = 1.0
    for _ in range(_POWER_ITERATIONS):
        mean = 0.0
        for column in range(width):
            mean += direction[column] * everything[column] / total
            following[column] = 0.0
        for level in range(n_levels):
            totals = levels.totals[level * width :]
            along, weight = 0.0, 0.0
            for column in range(width):
                along += direction[column] * totals[column]
                weight += totals[column]
            levels.keys[level] = along / weight - mean
            for column in range(width):
                following[column] += levels.keys[level] * totals[column] / total
        for column in range(width):
            direction[column] = following[column]
