"""Make a node's chosen split: write it into the draft, and send its rows on to its children."""

from typing import Any, NamedTuple

import numpy as np

from core.arrays import Bytes, Records, Rows
from core.data.bins import N_CODES, UNKNOWN
from core.grow.binned.groups import group_levels
from core.grow.binned.rows import LOOKAHEAD, BinnedRows, Column, bin_of, column_of, n_prefetched, prefetch_bin
from core.grow.binned.search import weigh_classes
from core.grow.binned.state import Grouping, Growth, Scratch
from core.grow.limits import UNLIMITED
from core.hashing import mix
from core.heap import argsort
from core.intrinsics import prefetch, reserve, signed, stay_out_of_line
from core.jit import inlined, subroutine
from core.model.draft import Draft
from core.model.tree import CATEGORIES, THRESHOLD


class Rule(NamedTuple):
    """Which branch a bin takes."""

    is_category: bool
    sides: Bytes  # of a category's bins
    cut: int  # of a number, the last bin that goes left
    unknown_branch: int


@inlined
def divide(
    binned: BinnedRows, growth: Growth, draft: Draft, scratch: Scratch, work: Any, children: Records, left: int
) -> None:
    """The children are the nodes `left` and `left + 1`, and the first two of `children` become their WORK."""
    feature, split, here, there = work.feature, draft.nodes[work.node], work.depth & 1, ~work.depth & 1
    entries, moved = growth.entries[here, work.start : work.end], growth.entries[there, work.start : work.end]
    split.feature, split.first_child, split.n_children = feature, left, 2
    split.n_values *= growth.limits.describes_splits
    growth.gains[work.node] = work.gain

    column, is_category, sides = column_of(binned, feature), binned.is_category[feature], scratch.grouping.sides
    if is_category:
        _split_levels(binned, growth, draft, scratch, work, entries)
    else:
        split.kind, split.unknown_branch = THRESHOLD, work.cut < 0
        prefetch(binned.thresholds, signed(feature * N_CODES + abs(work.cut)))
    cut = signed(abs(work.cut))
    n_left, next_bin = _move_entries(
        column, Rule(is_category, sides, cut, signed(split.unknown_branch)), entries, moved
    )
    if not is_category:
        # The threshold goes in the middle of the bins that hold none of the node's rows.
        cut = N_CODES - 1 if next_bin == N_CODES else cut if growth.limits.is_random else (cut + next_bin) // 2
        split.threshold = binned.thresholds[feature, cut]
    n_left_passengers = 0
    if work.first_passenger < work.end_passenger:
        rule = Rule(is_category, sides, cut, signed(split.unknown_branch))
        rows = growth.passengers[here, work.first_passenger : work.end_passenger]
        n_left_passengers = _move_passengers(column, rule, rows, growth.passengers[there, work.first_passenger :])

    for branch in range(2):
        children[branch] = work
        child = children[branch]
        child.node, child.key, child.depth = left + branch, mix(work.key, branch), work.depth + 1
    low, high = children[0], children[1]
    low.end = high.start = work.start + n_left
    low.end_passenger = high.first_passenger = work.first_passenger + n_left_passengers
    if growth.limits.monotonic[feature]:
        # Keep each side's descendants on their own side of the middle of the two values, as scikit-learn does.
        middle = _mean(moved[:n_left]) / 2 + _mean(moved[n_left:]) / 2
        low, high = (low, high) if growth.limits.monotonic[feature] > 0 else (high, low)
        low.upper = high.lower = min(max(middle, work.lower), work.upper)


@inlined
def _split_levels(
    binned: BinnedRows, growth: Growth, draft: Draft, scratch: Scratch, work: Any, entries: Records
) -> None:
    grouping, levels, split = scratch.grouping, scratch.grouping.levels, draft.nodes[work.node]
    if grouping.latest[0] != work.node or grouping.latest[1] != work.feature:
        # Searching the winner again costs less than keeping every feature's grouping.
        if growth.n_classes and growth.limits.max_leaf_nodes < UNLIMITED:
            weigh_classes(growth, scratch.search, work, entries)  # Other nodes have been searched since.
        group_levels(binned, growth, scratch.search, grouping, work, entries, work.feature)
    n_levels = grouping.latest[2]
    split.kind, split.unknown_branch = CATEGORIES, _unknown_branch(grouping, n_levels, work.n_present, growth.n_classes)
    grouping.sides[: binned.n_bins[work.feature]] = split.unknown_branch
    n_keys = signed(0)  # The categories that leave that branch are listed.
    for level in range(n_levels):
        code = grouping.bins[level]
        grouping.sides[code] = levels.sides[level]
        levels.keys[n_keys] = grouping.bins[n_keys] = code
        n_keys += levels.sides[level] != split.unknown_branch
    argsort(levels.keys, levels.order, n_keys)
    first = reserve(growth.n_keys, n_keys)
    split.first_key, split.n_keys = first, n_keys
    for index in range(n_keys if first + n_keys <= len(draft.key) else 0):
        draft.key[first + index] = grouping.bins[levels.order[index]] - 1
        draft.key_branch[first + index] = 1 - split.unknown_branch


@inlined
def _unknown_branch(grouping: Grouping, n_levels: int, n_present: int, n_classes: int) -> bool:
    """That of the node's unknown values, and without any the heavier."""
    levels, width, right_excess = grouping.levels, n_present if n_classes else 2, 0.0
    for level in range(n_levels):
        if grouping.bins[level] == UNKNOWN:
            return bool(levels.sides[level])
        for index in range(level * width, level * width + n_present):
            right_excess += levels.totals[index] * (2.0 * levels.sides[level] - 1)
    return right_excess > 0


@inlined
def _branch(rule: Rule, code: np.uint64) -> np.uint64:
    if rule.is_category:
        return np.uint64(rule.sides[code])
    # Less one, UNKNOWN wraps around to the last bin.
    return np.uint64(np.uint8(signed(code) - rule.unknown_branch) > np.uint8(rule.cut - rule.unknown_branch))


@subroutine
def _move_entries(column: Column, rule: Rule, entries: Records, moved: Records) -> tuple[int, int]:
    """Fill `moved` from both ends, with no jump on a row's branch.

    Count the left side, and give a number's first known bin on the right, or N_CODES if there is none.
    """
    stay_out_of_line()
    front, least_step, n_ahead = np.uint64(0), np.uint8(N_CODES - 1 - rule.cut), n_prefetched(len(entries))
    for position in range(len(entries)):
        if position < n_ahead:
            prefetch_bin(column, entries[position + LOOKAHEAD].row)
        code = bin_of(column, entries[position].row)
        branch = _branch(rule, code)
        least_step = min(least_step, np.uint8(signed(code) - rule.cut - 1))
        moved[front + branch * np.uint64(len(entries) - 1 - position)] = entries[position]
        front += np.uint64(1) - branch
    return signed(front), rule.cut + 1 + signed(least_step)


@subroutine
def _move_passengers(column: Column, rule: Rule, rows: Rows, moved: Rows) -> int:
    stay_out_of_line()
    front, n_ahead = np.uint64(0), n_prefetched(len(rows))
    for position in range(len(rows)):
        if position < n_ahead:
            prefetch_bin(column, rows[position + LOOKAHEAD])
        row = rows[position]
        branch = _branch(rule, bin_of(column, row))
        moved[front + branch * np.uint64(len(rows) - 1 - position)] = row
        front += np.uint64(1) - branch
    return signed(front)


@inlined
def _mean(entries: Records) -> float:
    origin, weight, total = entries[0].target, 0.0, 0.0
    for position in range(len(entries)):
        weight += entries[position].weight
        total += entries[position].weight * (entries[position].target - origin)
    return float(origin + total / weight)
