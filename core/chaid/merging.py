"""Merge one feature's levels in a node until the groups all differ, and test the split that they make."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integer, Longs, Rows
from core.chaid.significance import log_chi_square_tail, log_f_tail, log_free_groupings, log_ordered_groupings
from core.heap import argsort
from core.jit import inlined, kernel, subroutine

MOST_FREE_LEVELS = 100  # Trying every pair is cubic, so more unordered levels than this are first merged in order.
TIE = 1e-9  # Log p-values as close as this go to the earlier pair or feature.

# The columns of a level's totals. The weight in each class follows, or the weighted sum and sum of squares.
ROWS, WEIGHT, TARGET = range(3)

_STALE = 1.0  # No log p is positive.
_ROUNDING = 1e-13  # of a sum of squares; it keeps F finite where every group is constant


class Test(NamedTuple):
    gain: float  # the drop in Gini impurity or in variance
    statistic: float
    df: float
    df_within: float  # of the F test
    log_p: float


class Nodes(NamedTuple):
    """The nodes of one depth. Node i owns [starts[i], starts[i + 1]) of the other arrays."""

    starts: Longs
    rows: Rows
    targets: Floats  # the index of a class, or a distance from the node's mean
    weights: Floats


class Rules(NamedTuple):
    n_classes: int  # zero for regression
    log_alpha_merge: float
    min_samples_leaf: int


class Merger(NamedTuple):
    """Room to merge one feature's levels, the last of which is the unknown value. A level stands for its group."""

    is_ordered: bool
    totals: Floats  # (n_levels, width) all zero between nodes
    joined: Longs  # (n_levels,) the level that each was merged into: itself if none, and -1 if the node lacks it
    groups: Longs  # the levels that still stand for a group
    slots: Longs  # beside `groups`: each one's row and column in `likeness`
    likeness: Floats  # the log p of a pair of groups
    pair: Longs
    scratch: Floats

    @classmethod
    def of(cls, n_levels: int, is_ordered: bool, n_classes: int) -> Merger:
        width = TARGET + (n_classes or 2)
        n_slots = n_levels if is_ordered else min(n_levels, MOST_FREE_LEVELS)
        joined, groups, slots = np.empty((3, n_levels), np.int64)
        likeness, pair, scratch = np.empty((n_slots, n_slots)), np.empty(2, np.int64), np.empty(n_levels + width)
        return cls(is_ordered, np.zeros((n_levels, width)), joined, groups, slots, likeness, pair, scratch)


@kernel
def assess_nodes(codes: Rows, nodes: Nodes, chosen: Longs, rules: Rules, merger: Merger, tests: Floats) -> None:
    """Fill a row of `tests` for each chosen node, with log p Bonferroni-adjusted, or infinite if nothing splits.

    Afterwards `merger.joined` gives each level's group in the last of these nodes.
    """
    for index in range(len(chosen)):
        n_levels = _add_levels(codes, nodes, chosen[index], rules, merger)
        has_floating = merger.is_ordered and merger.joined[-1] >= 0
        n_groups = n_levels if n_levels <= len(merger.likeness) else _merge_in_order(n_levels, rules, merger)
        n_groups = _merge_most_alike(n_groups, has_floating, rules, merger)
        test = _test(merger.groups[:n_groups], rules, merger)
        if n_groups < 2:
            adjustment = np.inf
        elif merger.is_ordered:
            adjustment = log_ordered_groupings(n_levels, n_groups, has_floating)
        else:
            adjustment = log_free_groupings(n_levels, n_groups, merger.scratch)
        for field in range(len(test)):
            tests[index, field] = test[field]
        tests[index, -1] += adjustment
        _settle(merger)


@subroutine
def _add_levels(codes: Rows, nodes: Nodes, node: Integer, rules: Rules, merger: Merger) -> int:
    totals = merger.totals
    for position in range(np.uint64(nodes.starts[node]), np.uint64(nodes.starts[node + 1])):
        level, target, weight = codes[nodes.rows[position]], nodes.targets[position], nodes.weights[position]
        totals[level, ROWS] += 1
        totals[level, WEIGHT] += weight
        if rules.n_classes:
            totals[level, np.uint64(TARGET + int(target))] += weight
        else:
            totals[level, TARGET] += weight * target
            totals[level, TARGET + 1] += weight * target * target
    n_levels = 0
    for level in range(len(totals)):
        merger.joined[level] = level if totals[level, ROWS] else -1
        merger.groups[n_levels] = level
        n_levels += totals[level, ROWS] > 0
    return n_levels


@subroutine
def _merge_in_order(n_groups: int, rules: Rules, merger: Merger) -> int:
    """Sort levels by their mean, or likeliest class and its share; merge neighbours, ever less alike, to a few."""
    groups, totals = merger.groups, merger.totals
    for index in range(n_groups):
        level, likeliest = groups[index], TARGET
        for column in range(TARGET, TARGET + rules.n_classes):
            likeliest = column if totals[level, column] > totals[level, likeliest] else likeliest
        merger.scratch[index] = likeliest - TARGET + totals[level, likeliest] / totals[level, WEIGHT]
    argsort(merger.scratch, merger.slots, n_groups)
    for index in range(n_groups):
        merger.slots[index] = groups[merger.slots[index]]
    for index in range(n_groups):
        groups[index] = merger.slots[index]
    least_log_p = -0.01
    while n_groups > MOST_FREE_LEVELS:
        last, spare = 0, n_groups - MOST_FREE_LEVELS
        for index in range(1, n_groups):
            if spare and _likeness(groups[last], groups[index], rules, merger) >= least_log_p:
                _join(groups[last], groups[index], merger)
                spare -= 1
            else:
                last += 1
                groups[last] = groups[index]
        n_groups, least_log_p = last + 1, 2 * least_log_p
    return n_groups


@subroutine
def _merge_most_alike(n_groups: int, has_floating: bool, rules: Rules, merger: Merger) -> int:
    """Merge while a pair is alike and over two groups remain, or while a group is too small for a leaf."""
    groups, slots, likeness = merger.groups, merger.slots, merger.likeness
    for index in range(n_groups):
        slots[index] = index
        for other in range(index + 1, n_groups):
            likeness[index, other] = _STALE
    while n_groups > 1:
        first, second, log_p = _most_alike(n_groups, has_floating, np.inf, rules, merger)
        if n_groups == 2 or log_p <= rules.log_alpha_merge:
            first, second, log_p = _most_alike(n_groups, has_floating, float(rules.min_samples_leaf), rules, merger)
            if first < 0:
                break
        _join(groups[first], groups[second], merger)
        n_groups -= 1
        has_floating = has_floating and second < n_groups
        for index in range(second, n_groups):
            groups[index], slots[index] = groups[index + 1], slots[index + 1]
        for index in range(n_groups):
            likeness[slots[first], slots[index]] = likeness[slots[index], slots[first]] = _STALE
    return n_groups


@subroutine
def _most_alike(n_groups: int, has_floating: bool, size: float, rules: Rules, merger: Merger) -> tuple[int, int, float]:
    """Of the pairs that may merge and that hold a group of fewer rows than `size`; -1 if there is none."""
    groups, slots, likeness = merger.groups, merger.slots, merger.likeness
    best_first, best_second, best = -1, -1, -np.inf
    for first in range(n_groups - 1):
        second = first + 1
        while second < n_groups:
            if merger.totals[groups[first], ROWS] < size or merger.totals[groups[second], ROWS] < size:
                if likeness[slots[first], slots[second]] == _STALE:
                    likeness[slots[first], slots[second]] = _likeness(groups[first], groups[second], rules, merger)
                if likeness[slots[first], slots[second]] > best + TIE:
                    best_first, best_second, best = first, second, likeness[slots[first], slots[second]]
            # An ordered level meets only the next one, and the floating level, which is the last.
            second = max(second + 1, n_groups - has_floating) if merger.is_ordered else second + 1
    return best_first, best_second, best


@inlined
def _likeness(level: Integer, other: Integer, rules: Rules, merger: Merger) -> float:
    merger.pair[0], merger.pair[1] = level, other
    return _test(merger.pair, rules, merger).log_p


@inlined
def _join(level: Integer, other: Integer, merger: Merger) -> None:
    merger.joined[other] = level
    for column in range(merger.totals.shape[1]):
        merger.totals[level, column] += merger.totals[other, column]


@subroutine
def _settle(merger: Merger) -> None:
    """Point each level straight at its group, and clear the totals."""
    joined = merger.joined
    for level in range(len(joined)):
        if joined[level] >= 0:
            while joined[joined[level]] != joined[level]:
                joined[level] = joined[joined[level]]
            for column in range(merger.totals.shape[1]):
                merger.totals[level, column] = 0.0


@subroutine
def _test(groups: Longs, rules: Rules, merger: Merger) -> Test:
    pooled = merger.scratch
    for column in range(merger.totals.shape[1]):
        pooled[column] = 0.0
        for group in groups:
            pooled[column] += merger.totals[group, column]
    return _chi_square(groups, merger.totals, pooled) if rules.n_classes else _f(groups, merger.totals, pooled)


@inlined
def _chi_square(groups: Longs, totals: Floats, pooled: Floats) -> Test:
    """Pearson's, over the classes that these groups hold."""
    statistic, between, df = 0.0, 0.0, 1.0 - len(groups)
    for column in range(TARGET, totals.shape[1]):
        share = pooled[column] / pooled[WEIGHT]
        if share > 0:
            squares = _squares_between(groups, totals, column, share)
            statistic, between, df = statistic + squares / share, between + squares, df + len(groups) - 1
    return Test(between / pooled[WEIGHT], statistic, df, 0.0, log_chi_square_tail(statistic, df))


@inlined
def _f(groups: Longs, totals: Floats, pooled: Floats) -> Test:
    """One-way analysis of variance. Weights weigh the squares, and rows give the degrees of freedom."""
    mean = pooled[TARGET] / pooled[WEIGHT]
    between = _squares_between(groups, totals, TARGET, mean)
    within = max(pooled[TARGET + 1] - mean * pooled[TARGET] - between, _ROUNDING * pooled[TARGET + 1])
    df, df_within = len(groups) - 1.0, pooled[ROWS] - len(groups)
    statistic = between / within * df_within / df if within > 0 and df > 0 else 0.0
    return Test(between / pooled[WEIGHT], statistic, df, df_within, log_f_tail(statistic, df, df_within))


@inlined
def _squares_between(groups: Longs, totals: Floats, column: int, mean: float) -> float:
    squares = 0.0
    for group in groups:
        difference = totals[group, column] / totals[group, WEIGHT] - mean
        squares += totals[group, WEIGHT] * difference * difference
    return squares
