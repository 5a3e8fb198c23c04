"""Find each feature's best split of one node."""

from typing import Any

import numpy as np

from core.arrays import Floats, Integer, Longs, Words
from core.grow.categories import best_grouping
from core.grow.criteria import NO_SPLIT, TIE
from core.grow.exact.costs import FORWARD, running_costs
from core.grow.exact.cuts import best_cut, by_costs
from core.grow.exact.state import Growth, Scratch, Targets
from core.grow.exact.words import (
    copy,
    count_known,
    count_positives,
    differ,
    has_long_runs,
    label_of,
    row_of,
    run_length,
)
from core.grow.limits import ABSOLUTE_ERROR, Limits
from core.hashing import below, mix, uniform
from core.heap import argsort
from core.intrinsics import signed
from core.jit import inlined, kernel, subroutine

_FEATURE_SALT = 2  # A node's key with 0 and 1 gives its children's keys.


@kernel
def search(growth: Growth, scratch: Scratch, node: int, n_drawn: int, first: int, step: int) -> None:
    """Fill `scratch.gains` and `scratch.cuts` for every `step`th drawn feature."""
    limits, work = growth.limits, growth.work[node]
    is_perfect = False
    for slot in range(first, n_drawn, step):
        gain, cut = NO_SPLIT, 0
        if not is_perfect:  # Nothing later can beat a split that leaves no impurity.
            position = scratch.drawn[slot]
            feature, words = limits.features[position], growth.lists[position, work.start : work.end]
            if growth.n_categories[feature]:
                gain = group_levels(limits, growth.targets, scratch, work, words, feature_key(work, feature))
            else:
                gain, cut = _cut_numbers(growth, scratch, work, feature, words)
            is_perfect = gain >= work.cost * (1 - TIE / 2)
        scratch.gains[slot], scratch.cuts[slot] = gain, cut


@inlined
def feature_key(work: Any, feature: Integer) -> np.uint64:
    return mix(mix(work.key, _FEATURE_SALT), feature)


@inlined
def random_threshold(column: Floats, words: Words, n_known: int, key: np.uint64) -> float:
    low, high, share = column[row_of(words[0])], column[row_of(words[n_known - 1])], uniform(key)
    threshold: float = low * (1 - share) + high * share
    return threshold if low <= threshold < high else low


@inlined
def _cut_numbers(growth: Growth, scratch: Scratch, work: Any, feature: Integer, words: Words) -> tuple[float, int]:
    limits, n_rows, n_known = growth.limits, len(words), count_known(words)
    fewest_known, most_known = 1, n_known
    if limits.is_random:
        column = growth.columns[feature]
        threshold = random_threshold(column, words, n_known, feature_key(work, feature))
        while fewest_known < most_known:
            middle = (fewest_known + most_known) >> 1
            if column[row_of(words[middle])] <= threshold:
                fewest_known = middle + 1
            else:
                most_known = middle
    # First with the unknown values on the right, where the list has them, and then turned to the left.
    best_gain, best = NO_SPLIT, 0
    for n_turned in (0, n_rows - n_known):
        if n_turned:
            copy(words[n_known:], scratch.spare, n_turned)
            copy(words, scratch.spare[n_turned:], n_known)
            words = scratch.spare[:n_rows]
        fewest = max(n_turned + fewest_known, limits.min_samples_leaf)
        most = min(n_turned + most_known, n_rows - limits.min_samples_leaf)
        gain, size = best_cut(growth.targets, scratch.sweep, work, words, fewest, most, limits.monotonic[feature])
        if size and (not best or gain > best_gain + TIE * work.cost):
            best_gain, best = gain, n_turned - size if n_turned else size
        if n_known == n_rows:
            break
    return best_gain, best


@subroutine
def group_levels(limits: Limits, targets: Targets, scratch: Scratch, work: Any, words: Words, key: np.uint64) -> float:
    """Give the gain. Level i is words[level_ends[i]:level_ends[i + 1]], and goes to `levels.sides[i]`."""
    levels, ends = scratch.levels, scratch.level_ends
    n_levels = _find_runs(words, ends)
    if targets.criterion == ABSOLUTE_ERROR:
        return _group_by_median(limits, targets, scratch, work, words, n_levels, key)

    # Number the classes that are present from 1, so that a small node never pays for all of them.
    slots, width = scratch.sweep.by_class[0], 2
    if targets.n_classes > 2:
        width = 0
        for word in words:
            if slots[label_of(word)] == 0:
                width += 1
                slots[label_of(word)] = width
    for level in range(n_levels):
        run, totals = words[ends[level] : ends[level + 1]], levels.totals[level * width : (level + 1) * width]
        levels.counts[level] = len(run)
        _sum_level(targets, run, work.centre, slots, totals)
    slots[:] = 0.0
    return best_grouping(limits, levels, n_levels, width, key)


@inlined
def _find_runs(words: Words, ends: Longs) -> int:
    n_runs, ends[0] = 0, 0
    if has_long_runs(words):
        while ends[n_runs] < len(words):
            ends[n_runs + 1] = ends[n_runs] + run_length(words[ends[n_runs] :])
            n_runs += 1
        return n_runs
    following = words[1:]
    for position in range(len(following)):
        ends[np.uint64(n_runs + 1)] = position + 1
        n_runs += differ(words[position], following[position])
    ends[n_runs + 1] = len(words)
    return n_runs + 1


@inlined
def _sum_level(targets: Targets, run: Words, centre: float, slots: Floats, totals: Floats) -> None:
    if targets.n_classes > 2:
        totals[:] = 0.0
        for word in run:
            added = 1.0 if targets.is_unweighted else targets.weights[row_of(word)]
            totals[signed(slots[label_of(word)]) - 1] += added
    elif targets.n_classes and targets.is_unweighted:
        positives = count_positives(run)
        totals[0], totals[1] = len(run) - positives, positives
    else:
        first, second = 0.0, 0.0
        for word in run:
            weight, value = targets.weights[row_of(word)], targets.values[row_of(word)]
            first += weight * (1 - value) if targets.n_classes else weight
            second += weight * (value - centre)
        totals[0], totals[1] = first, second


@inlined
def _group_by_median(
    limits: Limits, targets: Targets, scratch: Scratch, work: Any, words: Words, n_levels: Integer, key: np.uint64
) -> float:
    """Absolute error has no totals to add up, so line the levels up by their medians and cut that list."""
    levels, ends = scratch.levels, scratch.level_ends
    for level in range(n_levels):
        run = words[ends[level] : ends[level + 1]]
        median = running_costs(targets, scratch.sweep, run, work.centre, FORWARD)[1][len(run) - 1]
        levels.keys[level] = uniform(mix(key, level)) if limits.is_random else median
    argsort(levels.keys, levels.order, n_levels)
    fewest, most, filled = limits.min_samples_leaf, len(words) - limits.min_samples_leaf, 0
    for rank in range(n_levels):
        level = levels.order[rank]
        levels.counts[level] = filled
        copy(words[ends[level] :], scratch.spare[filled:], ends[level + 1] - ends[level])
        filled += ends[level + 1] - ends[level]
        if limits.is_random and rank == below(key, n_levels - 1):
            fewest, most = max(fewest, filled), min(most, filled)
    gain, size = by_costs(targets, scratch.sweep, work, scratch.spare[:filled], fewest, most, np.int32(0))
    for level in range(n_levels):
        levels.sides[level] = levels.counts[level] >= size
    return gain
