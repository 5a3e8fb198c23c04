"""Write a node into the draft, as a leaf or as a split whose rows go on to its children."""

from typing import Any

import numpy as np

from core.arrays import Bytes, Integer, Records
from core.data.bins import N_CODES, UNKNOWN
from core.grow.binned.groups import group_levels
from core.grow.binned.rows import BinnedRows, bin_of, prefetch_bin
from core.grow.binned.search import weigh_classes
from core.grow.binned.state import LOOKAHEAD, Grouping, Growth, Scratch, Search
from core.grow.limits import UNLIMITED
from core.hashing import mix
from core.heap import argsort
from core.intrinsics import reserve, signed
from core.jit import inlined
from core.model.draft import Draft
from core.model.tree import CATEGORIES, LEAF, THRESHOLD


@inlined
def write_leaf(growth: Growth, draft: Draft, search: Search, work: Any, entries: Records, may_stay: bool) -> None:
    """The draft's stats are weighted by the node. An ensemble's tree has only the last, the gain."""
    leaf, stats = draft.nodes[work.node], draft.stats[work.node]
    leaf.kind, leaf.n_samples, leaf.weight, leaf.n_values = LEAF, len(entries), work.weight, 0
    stats[0] = work.cost
    stats[-1] = 0.0
    if may_stay:
        for position in range(len(entries)):
            growth.leaves[entries[position].row] = work.node
        for position in range(work.first_passenger, work.end_passenger):
            growth.leaves[growth.passengers[work.depth & 1, position]] = work.node
    if may_stay or growth.limits.describes_splits:
        _write_values(growth, draft, search, work, leaf)


@inlined
def _write_values(growth: Growth, draft: Draft, search: Search, work: Any, leaf: Any) -> None:
    totals, present, n_values = search.totals, search.present, signed(work.n_present)
    scale = work.weight if growth.n_classes else 1.0
    if growth.is_constrained:
        value = totals[n_values - 1] / scale if present[n_values - 1] or not growth.n_classes else 0.0
        bounded = min(max(value, work.lower), work.upper)
        if bounded != value:
            n_values, scale = max(growth.n_classes, 1), 1.0
            totals[0], present[0] = 1 - bounded, 0
            totals[n_values - 1], present[n_values - 1] = bounded, n_values - 1
    first = reserve(growth.n_values, n_values)
    if first + n_values <= len(draft.value):
        leaf.first_value, leaf.n_values = first, n_values
        for index in range(n_values):
            draft.value_column[first + index], draft.value[first + index] = present[index], totals[index] / scale


@inlined
def divide(
    binned: BinnedRows, growth: Growth, draft: Draft, scratch: Scratch, work: Any, children: Records, left: int
) -> None:
    """Make the chosen split, with the nodes `left` and `left + 1`, and start the first two `children` for them."""
    split, grouping = draft.nodes[work.node], scratch.grouping
    feature, sides, entries = (
        work.feature,
        scratch.grouping.sides,
        growth.entries[work.depth & 1, work.start : work.end],
    )
    split.feature, split.first_child, split.n_children = feature, left, 2
    split.n_values *= growth.limits.describes_splits
    draft.stats[work.node, -1] = work.gain

    n_levels = 0
    if binned.is_category[feature]:
        # Searching the winner again costs less than keeping every feature's grouping.
        if growth.n_classes and growth.limits.max_leaf_nodes < UNLIMITED:
            weigh_classes(growth, scratch.search, work, entries)  # Other nodes were searched since.
        n_levels = group_levels(binned, growth, grouping, scratch.search.channel, work, entries, feature)[1]
        _mark_levels(grouping, n_levels)
    else:
        _mark_cut(sides, abs(work.cut), work.cut < 0)
    moved = growth.entries[~work.depth & 1, work.start : work.end]
    n_left, right_weight, has_unknown, next_bin = _partition(binned, entries, feature, sides, moved)
    split.unknown_branch = sides[UNKNOWN] if has_unknown else right_weight > work.weight - right_weight

    if binned.is_category[feature]:
        split.kind = CATEGORIES
        sides[: binned.n_bins[feature]] = split.unknown_branch
        _mark_levels(grouping, n_levels)
        _write_keys(growth, draft, grouping, split, n_levels)
    else:
        cut = abs(work.cut) if growth.limits.is_random else (abs(work.cut) + next_bin) // 2
        cut = cut if next_bin < N_CODES else N_CODES - 1
        split.kind, split.threshold = THRESHOLD, binned.thresholds[feature, cut]
        _mark_cut(sides, cut, split.unknown_branch > 0)
    n_left_passengers = _partition_passengers(binned, growth, work, sides)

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
def _mark_cut(sides: Bytes, cut: Integer, is_unknown_right: bool) -> None:
    for code in range(N_CODES):
        sides[code] = np.uint8(code) > np.uint8(cut)
    sides[UNKNOWN] = is_unknown_right


@inlined
def _mark_levels(grouping: Grouping, n_levels: int) -> None:
    for level in range(n_levels):
        grouping.sides[grouping.bins[level]] = grouping.levels.sides[level]


@inlined
def _partition(
    binned: BinnedRows, entries: Records, feature: Integer, sides: Bytes, moved: Records
) -> tuple[int, float, bool, int]:
    """Move the rows of side 0 to the front and the others to the back, with no branch on either.

    Give the size of the left, the weight of the right, whether any value is unknown, and the first known bin on
    the right, or N_CODES or more if there is none.
    """
    last = np.uint64(len(entries) - 1)
    front, back, right_weight, least_bin, next_bin = np.uint64(0), last, 0.0, N_CODES, N_CODES
    for position in range(len(entries)):
        prefetch_bin(binned, entries[min(np.uint64(position + LOOKAHEAD), last)].row, feature)
        entry = entries[position]
        code = bin_of(binned, entry.row, feature)
        side = np.uint64(sides[np.uint64(code)])
        right_weight += entry.weight * signed(side)
        least_bin, next_bin = (
            min(least_bin, code),
            min(next_bin, code + N_CODES * (1 - signed(side & np.uint64(code > 0)))),
        )
        moved[front + (back - front) * side] = entry
        front += np.uint64(1) - side
        back -= side
    return signed(front), right_weight, least_bin == UNKNOWN, next_bin


@inlined
def _partition_passengers(binned: BinnedRows, growth: Growth, work: Any, sides: Bytes) -> int:
    rows = growth.passengers[work.depth & 1, work.first_passenger : work.end_passenger]
    moved = growth.passengers[~work.depth & 1, work.first_passenger : work.end_passenger]
    feature, last = work.feature, np.uint64(len(rows) - 1)
    front, back = np.uint64(0), last
    for position in range(len(rows)):
        prefetch_bin(binned, rows[min(np.uint64(position + LOOKAHEAD), last)], feature)
        row = rows[position]
        side = np.uint64(sides[np.uint64(bin_of(binned, row, feature))])
        moved[front] = moved[back] = row
        front += np.uint64(1) - side
        back -= side
    return signed(front)


@inlined
def _write_keys(growth: Growth, draft: Draft, grouping: Grouping, split: Any, n_levels: int) -> None:
    """List the categories that leave the unknown values' branch."""
    levels, n_keys = grouping.levels, signed(0)
    for level in range(n_levels):
        levels.keys[n_keys] = grouping.bins[n_keys] = grouping.bins[level]
        n_keys += levels.sides[level] != split.unknown_branch
    argsort(levels.keys, levels.order, n_keys)
    split.first_key, split.n_keys = reserve(growth.n_keys, n_keys), n_keys
    if split.first_key + n_keys <= len(draft.key):
        for index in range(n_keys):
            draft.key[split.first_key + index] = grouping.bins[levels.order[index]] - 1
            draft.key_branch[split.first_key + index] = 1 - split.unknown_branch


@inlined
def _mean(entries: Records) -> float:
    origin, weight, total = entries[0].target, 0.0, 0.0
    for position in range(len(entries)):
        weight += entries[position].weight
        total += entries[position].weight * (entries[position].target - origin)
    return float(origin + total / weight)
