"""Find the best way to part a category column's levels in two."""

import math
from typing import Any

import numpy as np

from core.arrays import Floats, Integer, Longs, Records, Rows
from core.grow.binned.rows import LOOKAHEAD, BinnedRows, Column, bin_of, column_of, n_prefetched, prefetch_bin
from core.grow.binned.state import Grouping, Growth, Search
from core.grow.binned.sums import feature_key
from core.grow.categories import best_grouping
from core.intrinsics import signed, stay_out_of_line
from core.jit import inlined, subroutine


@inlined
def group_levels(
    binned: BinnedRows,
    growth: Growth,
    search: Search,
    grouping: Grouping,
    work: Any,
    entries: Records,
    feature: Integer,
) -> float:
    """Give the gain. Level i of those present is `grouping.bins[i]`, and goes to `levels.sides[i]`."""
    levels, width = grouping.levels, signed(work.n_present if growth.n_classes else 2)
    arrays = grouping.place, grouping.bins, levels.counts, levels.totals
    n_levels = _sum_levels(
        column_of(binned, feature), entries, search.channel, growth.n_classes == 0, work.centre, width, *arrays
    )
    grouping.latest[0], grouping.latest[1], grouping.latest[2] = work.node, feature, n_levels
    gain = best_grouping(growth.limits, levels, n_levels, width, feature_key(work, feature))
    if growth.limits.discounts_groupings and gain > 0:
        # Levels that mean nothing gain about one row's impurity each. In a small node that beats any honest cut, so
        # a deep tree would spend its last splits on the column with the most categories.
        chance = (n_levels - 2) * work.cost / (len(entries) - 1) / math.sqrt(width - 1)
        return max(gain - chance, 0.0)
    return gain


@subroutine
def _sum_levels(
    column: Column,
    entries: Records,
    of_label: Rows,
    is_regression: bool,
    centre: float,
    width: int,
    place: Rows,
    bins: Longs,
    counts: Longs,
    totals: Floats,
) -> int:
    stay_out_of_line()
    n_levels, n_ahead = 0, n_prefetched(len(entries))
    for position in range(len(entries)):
        if position < n_ahead:
            prefetch_bin(column, entries[position + LOOKAHEAD].row)
        entry = entries[position]
        code = bin_of(column, entry.row)
        if not place[code]:
            bins[np.uint64(n_levels)], counts[np.uint64(n_levels)] = code, 0
            first = np.uint64(n_levels * width)
            totals[first] = totals[first + np.uint64(1)] = 0.0  # For two, a call to memset would cost more.
            for index in range(n_levels * width + 2, (n_levels + 1) * width):
                totals[np.uint64(index)] = 0.0
            n_levels += 1
            place[code] = n_levels
        level = place[code] - np.uint64(1)
        first = level * np.uint64(width)
        counts[level] += 1
        if is_regression:
            totals[first] += entry.weight
            totals[first + np.uint64(1)] += entry.weight * (entry.target - centre)
        else:
            totals[first + of_label[entry.label]] += entry.weight
    for level in range(n_levels):
        place[np.uint64(bins[level])] = 0
    return n_levels
