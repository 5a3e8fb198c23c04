"""The steps in the life of a node: describe it, draw its features, choose its split, and divide its rows."""

from typing import Any

import numpy as np

from core.arrays import Integer, Words
from core.grow.criteria import NO_SPLIT, TIE, cost_of
from core.grow.exact.costs import FORWARD, running_costs
from core.grow.exact.search import feature_key, group_levels, random_threshold
from core.grow.exact.state import Growth, Pool, Scratch, Sweep, Targets
from core.grow.exact.words import count_known, count_positives, differ, label_of, partition, row_of
from core.grow.limits import ABSOLUTE_ERROR, POISSON, is_worth_splitting
from core.grow.thresholds import threshold_between
from core.hashing import below, mix
from core.intrinsics import signed
from core.jit import inlined, kernel
from core.model.tree import CATEGORIES, LEAF, THRESHOLD

_DRAW_SALT = 3


@kernel
def describe(growth: Growth, sweep: Sweep, pool: Pool, node: int) -> None:
    """Make the node a leaf of the rows that its work record names. Its gain is NO_SPLIT if it must stay one."""
    limits, targets, work, leaf = growth.limits, growth.targets, growth.work[node], growth.nodes[node]
    words = growth.lists[-1, work.start : work.end]
    first_value = pool.used[0]
    if targets.n_classes:
        is_pure = _describe_classes(targets, sweep, pool, work, words)
    else:
        is_pure = _describe_numbers(targets, sweep, pool, work, words)
    leaf.kind, leaf.n_samples, leaf.weight = LEAF, len(words), work.weight
    leaf.first_value, leaf.n_values = pool.offset + first_value, pool.used[0] - first_value
    impurity = 0.0 if is_pure else max(work.cost / work.weight, 0.0)
    growth.stats[node, 0], growth.stats[node, 1] = impurity, 0.0
    is_small = len(words) < max(limits.min_samples_split, 2 * limits.min_samples_leaf)
    is_pure_enough = is_pure or 0 < limits.min_impurity_split >= impurity
    work.gain = NO_SPLIT if is_pure_enough or is_small or work.depth >= limits.max_depth else 0.0


@inlined
def _append(pool: Pool, number: float, index: Integer) -> None:
    pool.numbers[pool.used[0]], pool.indices[pool.used[0]] = number, index
    pool.used[0] += 1


@inlined
def _describe_classes(targets: Targets, sweep: Sweep, pool: Pool, work: Any, words: Words) -> bool:
    totals = sweep.by_class[0]
    if targets.is_unweighted and targets.n_classes == 2:
        positives = count_positives(words)
        totals[0], totals[1] = len(words) - positives, positives
    else:
        for word in words:
            totals[label_of(word)] += 1.0 if targets.is_unweighted else targets.weights[row_of(word)]
    weight, n_present = 0.0, 0
    for total in totals:
        weight += total
        n_present += total > 0
    work.weight, work.centre, work.total = weight, 0.0, totals[1]
    work.cost = cost_of(targets.criterion, totals, len(totals))
    if not work.lower <= totals[1] / weight <= work.upper:
        totals[1] = weight * min(max(totals[1] / weight, work.lower), work.upper)
        totals[0] = weight - totals[1]
    for label in range(len(totals)):
        if totals[label] > 0:
            _append(pool, totals[label] / weight, label)
            totals[label] = 0.0
    return n_present == 1


@inlined
def _describe_numbers(targets: Targets, sweep: Sweep, pool: Pool, work: Any, words: Words) -> bool:
    # Sums are taken about the first value and then about the mean, so that a large offset costs no digits.
    origin = targets.values[row_of(words[0])]
    weight, total, is_pure = 0.0, 0.0, True
    for word in words:
        row = row_of(word)
        weight += targets.weights[row]
        total += targets.weights[row] * (targets.values[row] - origin)
        is_pure &= targets.values[row] == origin
    value = origin + total / weight
    work.weight, work.centre = weight, value if targets.criterion < POISSON else 0.0
    total, cost = 0.0, 0.0
    if targets.criterion == ABSOLUTE_ERROR:
        value = running_costs(targets, sweep, words, 0.0, FORWARD)[1][len(words) - 1]
        work.centre = value
    for word in words:
        row = row_of(word)
        residual = targets.values[row] - work.centre
        total += targets.weights[row] * residual
        if targets.criterion == POISSON:
            cost += targets.weights[row] * residual * np.log(residual / value) if residual > 0 else 0.0
        else:
            cost += targets.weights[row] * (abs(residual) if targets.criterion == ABSOLUTE_ERROR else residual**2)
    work.total, work.cost = total, cost - total * total / weight if targets.criterion < POISSON else cost
    _append(pool, min(max(value, work.lower), work.upper), 0)
    return is_pure


@kernel
def draw_features(growth: Growth, scratch: Scratch, node: int) -> int:
    """List in `scratch.drawn` up to max_features features that vary in the node, and count them."""
    limits, work = growth.limits, growth.work[node]
    drawn = scratch.drawn
    n_varying = 0
    for position in range(len(limits.features)):
        drawn[n_varying] = position
        n_varying += differ(growth.lists[position, work.start], growth.lists[position, work.end - 1])
    n_drawn = min(limits.max_features, n_varying)
    key = mix(work.key, _DRAW_SALT)
    n_kept = 0
    for slot in range(n_varying if n_drawn < n_varying else 0):  # Knuth's algorithm S, which keeps their order.
        drawn[n_kept] = drawn[slot]
        n_kept += signed(below(mix(key, slot), n_varying - slot) < n_drawn - n_kept)
    return n_drawn


@kernel
def choose(growth: Growth, scratch: Scratch, node: int, n_drawn: int) -> bool:
    """Note the best of the searched splits in the work record, and say whether it is worth making."""
    work = growth.work[node]
    work.gain = NO_SPLIT
    for slot in range(n_drawn):
        gain = scratch.gains[slot]
        if gain >= 0 and (work.gain < 0 or gain > work.gain + TIE * work.cost):
            work.gain, work.position, work.cut = gain, scratch.drawn[slot], scratch.cuts[slot]
    share = work.weight / growth.work[0].weight
    return bool(
        work.gain >= 0 and is_worth_splitting(work.gain / work.weight, share, growth.limits.min_impurity_decrease)
    )


@kernel
def divide(growth: Growth, scratch: Scratch, pool: Pool, node: int, left: int) -> None:
    """Make the chosen split, with children `left` and `left + 1`. `partition_lists` finishes the job."""
    limits, work, split = growth.limits, growth.work[node], growth.nodes[node]
    feature, words = limits.features[work.position], growth.lists[work.position, work.start : work.end]
    split.feature, split.first_child, split.n_children = feature, left, 2
    split.n_values *= limits.describes_splits
    growth.stats[node, 1] = work.gain / work.weight
    if growth.n_categories[feature]:
        _divide_categories(growth, scratch, pool, work, split, words)
    else:
        _divide_numbers(growth, scratch, work, split, words)
    middle = work.start + partition(growth.lists[-1, work.start : work.end], scratch.sides, scratch.spare)
    for branch in range(2):
        child = growth.work[left + branch]
        child.start, child.end = (middle, signed(work.end)) if branch else (signed(work.start), middle)
        child.key, child.depth, child.lower, child.upper = mix(work.key, branch), work.depth + 1, work.lower, work.upper
        describe(growth, scratch.sweep, pool, left + branch)
    if split.unknown_branch < 0:
        split.unknown_branch = growth.work[left + 1].weight > growth.work[left].weight
    if limits.monotonic[feature]:
        _narrow_bounds(growth, pool, left, limits.monotonic[feature])


@inlined
def _divide_numbers(growth: Growth, scratch: Scratch, work: Any, split: Any, words: Words) -> None:
    column, n_known, n_left = growth.columns[split.feature], count_known(words), abs(work.cut)
    for position in range(len(words)):
        scratch.sides[row_of(words[position])] = position >= n_left if position < n_known else work.cut > 0
    split.kind, split.threshold = THRESHOLD, np.inf
    split.unknown_branch = int(work.cut > 0) if n_known < len(words) else -1
    if n_left < n_known:
        low, high = column[row_of(words[n_left - 1])], column[row_of(words[n_left])]
        if growth.limits.is_random:
            drawn = random_threshold(column, words, n_known, feature_key(work, split.feature))
            reach = min(drawn - low, high - drawn)
            low, high = max(low, drawn - reach), min(high, drawn + reach)
        split.threshold = threshold_between(low, high, growth.is_date[split.feature])


@inlined
def _divide_categories(growth: Growth, scratch: Scratch, pool: Pool, work: Any, split: Any, words: Words) -> None:
    # Searching the winner again costs less than keeping every feature's grouping.
    group_levels(growth.limits, growth.targets, scratch, work, words, feature_key(work, split.feature))
    column, ends, sides = growth.columns[split.feature], scratch.level_ends, scratch.levels.sides
    n_levels, right_excess = 0, 0.0
    while ends[n_levels] < len(words):
        for word in words[ends[n_levels] : ends[n_levels + 1]]:
            scratch.sides[row_of(word)] = sides[n_levels]
            right_excess += growth.targets.weights[row_of(word)] * (2.0 * sides[n_levels] - 1)
        n_levels += 1
    split.unknown_branch = sides[n_levels - 1] if count_known(words) < len(words) else right_excess > 0
    split.kind, split.first_key = CATEGORIES, pool.offset + pool.used[0]
    for level in range(n_levels):
        if sides[level] != split.unknown_branch:
            _append(pool, column[row_of(words[ends[level]])], sides[level])
    split.n_keys = pool.offset + pool.used[0] - split.first_key


@inlined
def _narrow_bounds(growth: Growth, pool: Pool, left: int, direction: Integer) -> None:
    """Keep each side's descendants on their own side of the middle of the two values, as scikit-learn does."""
    middle = 0.0
    for child in range(left, left + 2):
        last = growth.nodes[child].first_value + growth.nodes[child].n_values - 1 - pool.offset
        middle += pool.numbers[last] / 2 if pool.indices[last] or not growth.targets.n_classes else 0.0
    growth.work[left + int(direction < 0)].upper = middle
    growth.work[left + int(direction > 0)].lower = middle


@kernel
def partition_lists(growth: Growth, scratch: Scratch, node: int, first: int, step: int) -> None:
    """Divide every `step`th feature's list as the node's rows were divided."""
    work = growth.work[node]
    for position in range(first, len(growth.limits.features), step):
        words = growth.lists[position, work.start : work.end]
        # A constant list is left as it is: it stays constant in every descendant, and is never read again.
        if differ(words[0], words[len(words) - 1]):
            partition(words, scratch.sides, scratch.spare)
