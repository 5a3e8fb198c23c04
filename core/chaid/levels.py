"""Code each feature as levels, a number by its quantiles, and turn groups of levels back into a tree's split."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, Longs, Rows
from core.data.table import Sample
from core.grow.thresholds import threshold_between
from core.jit import kernel
from core.model.tree import CATEGORIES, INTERVALS, THRESHOLD


class Levels(NamedTuple):
    codes: Rows  # (table.n_rows,)
    n_levels: int  # with the last, which is the unknown value
    is_ordered: bool
    is_date: bool = False
    low: Floats = np.empty(0)  # of a number, the least of the sample's values in each level
    high: Floats = np.empty(0)  # and the greatest


class Split(NamedTuple):
    """The fields mean what they do in Tree."""

    kind: int
    threshold: float
    key: Floats
    key_branch: Ints
    unknown_branch: int
    n_branches: int


def find_levels(sample: Sample, feature: int, max_bins: int) -> Levels:
    table = sample.table
    values = table.columns[feature]
    if n_categories := int(table.n_categories[feature]):
        return Levels(np.where(np.isnan(values), n_categories, values).astype(np.uint32), n_categories + 1, False)
    low, high = _quantile_bins(sample, values, max_bins)
    codes = np.empty(table.n_rows, np.uint32)
    _code_numbers(values, high, codes)
    return Levels(codes, len(high) + 1, True, bool(table.is_date[feature]), low, high)


def split_of(levels: Levels, groups: Longs, codes: Rows, weights: Floats) -> tuple[Split, Ints]:
    """The split, and the branch of each of a node's rows. `groups` names each level's group, or is -1 for none."""
    present = np.flatnonzero(groups >= 0)
    names = list(dict.fromkeys(groups[present].tolist()))  # Branches come in the order of their first levels.
    branch_of = np.zeros(levels.n_levels, np.int32)
    branch_of[names] = np.arange(len(names))
    branch_of[present] = branch_of[groups[present]]
    branches = branch_of[codes]
    has_unknown = groups[-1] >= 0
    unknown_branch = int(branch_of[-1] if has_unknown else np.bincount(branches, weights).argmax())
    known = present[:-1] if has_unknown else present
    if not levels.is_ordered:
        return Split(CATEGORIES, 0.0, known.astype(np.float64), branch_of[known], unknown_branch, len(names)), branches
    ends = np.flatnonzero(np.diff(branch_of[known]))
    cuts = [threshold_between(levels.high[known[end]], levels.low[known[end + 1]], levels.is_date) for end in ends]
    key = np.array([*cuts, np.inf])
    if len(names) == 2:
        return Split(THRESHOLD, key[0], np.empty(0), np.empty(0, np.int32), unknown_branch, 2), branches
    return Split(INTERVALS, 0.0, key, np.arange(len(key), dtype=np.int32), unknown_branch, len(names)), branches


def _quantile_bins(sample: Sample, values: Floats, max_bins: int) -> tuple[Floats, Floats]:
    """The least and greatest value in each: a bin for each value if that is enough, else bins of equal weight."""
    known = values[sample.rows]
    is_known = ~np.isnan(known)
    known = known[is_known]
    if sample.is_unweighted:
        ordered, reached = np.sort(known), np.arange(1.0, len(known) + 1)
    else:
        order = known.argsort(kind="stable")
        ordered, reached = known[order], sample.weights[sample.rows][is_known][order].cumsum()
    is_last = ordered != np.append(ordered[1:], np.inf)[: len(ordered)]
    distinct, reached = ordered[is_last], reached[is_last]
    if len(distinct) <= max_bins:
        return distinct, distinct
    # A value that holds several quantiles ends a bin on each side, so that its neighbours stay apart from it.
    holders, n_held = np.unique(
        reached.searchsorted(reached[-1] * np.arange(1, max_bins) / max_bins), return_counts=True
    )
    ends = np.unique(np.concatenate([holders, holders[(n_held > 1) & (holders > 0)] - 1, [len(distinct) - 1]]))
    return distinct[np.append(0, ends[:-1] + 1)], distinct[ends]


@kernel
def _code_numbers(values: Floats, high: Floats, codes: Rows) -> None:
    for row in range(len(values)):
        level = 0
        for edge in range(len(high) - 1):  # With so few edges, counting beats a binary search and its branches.
            level += values[row] > high[edge]
        codes[row] = len(high) if np.isnan(values[row]) else level
