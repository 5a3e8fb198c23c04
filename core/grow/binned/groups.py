"""Find the best way to part a category column's levels in two."""

from typing import Any

import numpy as np

from core.arrays import Integer, Records, Rows
from core.grow.binned.rows import BinnedRows, bin_of, prefetch_bin
from core.grow.binned.state import LOOKAHEAD, Grouping, Growth
from core.grow.binned.sums import feature_key
from core.grow.categories import best_grouping
from core.intrinsics import signed
from core.jit import inlined


@inlined
def group_levels(
    binned: BinnedRows, growth: Growth, grouping: Grouping, channel: Rows, work: Any, entries: Records, feature: Integer
) -> tuple[float, int]:
    """The gain, and the number of levels present: level i is `grouping.bins[i]`, and goes to `levels.sides[i]`."""
    levels, place, last = grouping.levels, grouping.place, np.uint64(len(entries) - 1)
    is_regression, centre = growth.n_classes == 0, work.centre
    width, n_levels = signed(work.n_present + is_regression), signed(0)
    for position in range(len(entries)):
        prefetch_bin(binned, entries[min(np.uint64(position + LOOKAHEAD), last)].row, feature)
        entry = entries[position]
        code = np.uint64(bin_of(binned, entry.row, feature))
        if not place[code]:
            grouping.bins[n_levels], levels.counts[n_levels] = code, 0
            levels.totals[n_levels * width : (n_levels + 1) * width] = 0.0
            n_levels += 1
            place[code] = n_levels
        level = place[code] - 1
        levels.counts[np.uint64(level)] += 1
        levels.totals[np.uint64(level * width + channel[entry.label])] += entry.weight
        if is_regression:
            levels.totals[np.uint64(level * width + 1)] += entry.weight * (entry.target - centre)
    for level in range(n_levels):
        place[grouping.bins[level]] = 0
    return best_grouping(growth.limits, levels, n_levels, width, feature_key(work, feature)), n_levels
