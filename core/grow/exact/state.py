"""The arrays that exact growth works in."""

from typing import NamedTuple

import numpy as np

from core.arrays import Bytes, Columns, Flags, Floats, Ints, Longs, Records, Words
from core.data.table import Sample
from core.grow.categories import Levels, empty_levels
from core.grow.exact.words import presorted_lists
from core.grow.limits import ENTROPY, STAT_NAMES, Limits
from core.model.draft import NODE

# What growth knows of a node beside its entry in the draft.
WORK = np.dtype(
    [
        ("key", np.uint64),  # the hash of its path
        ("weight", np.float64),
        ("centre", np.float64),  # what is taken off each target before it is summed
        ("total", np.float64),  # the weighted sum of what is left
        ("cost", np.float64),  # weight * impurity
        ("lower", np.float64),  # monotonic bounds on its value
        ("upper", np.float64),
        ("gain", np.float64),  # From here to `cut`: its best split, once searched.
        ("position", np.int32),  # of the split's feature in Limits.features
        ("cut", np.int32),  # known values that go left; negated if the unknown ones go with them
        ("start", np.int32),  # its stretch of the lists
        ("end", np.int32),
        ("depth", np.int32),
    ],
    align=True,
)


class Targets(NamedTuple):
    criterion: int
    n_classes: int
    is_unweighted: bool  # every sampled row weighs exactly one
    values: Floats  # (table.n_rows,)
    weights: Floats  # (table.n_rows,)
    x_log_x: Floats  # of each count, where entropy is unweighted


class Growth(NamedTuple):
    """Shared by all threads, which work on different nodes or on different lists."""

    limits: Limits
    targets: Targets
    columns: Columns
    n_categories: Ints
    is_date: Flags
    lists: Words
    nodes: Records  # of NODE
    stats: Floats
    work: Records  # of WORK, beside `nodes`


class Sweep(NamedTuple):
    """One thread's room for searching one list."""

    sums: Floats  # (6, n)
    items: Longs  # (2, n)
    by_class: Floats  # (2, n_classes) all zero between uses


class Scratch(NamedTuple):
    """One thread's room for nodes of up to n rows."""

    sweep: Sweep
    levels: Levels
    level_ends: Longs
    spare: Words  # (n,)
    sides: Bytes  # (table.n_rows,) where each row of the node being split goes
    drawn: Longs  # (n_features,) the positions in Limits.features of those to search
    gains: Floats  # (n_features,) of each drawn feature's best split
    cuts: Longs  # (n_features,) as WORK's cut


class Pool(NamedTuple):
    """A piece of the draft's keys and values, which are both a number with an index."""

    numbers: Floats
    indices: Ints
    offset: int  # of this piece among all
    used: Longs  # (1,)


def start_growth(sample: Sample, limits: Limits, threads: int) -> Growth:
    table, n_samples = sample.table, len(sample.rows)
    counts = np.arange(n_samples + 1.0 if limits.criterion == ENTROPY and sample.is_unweighted else 0.0)
    x_log_x = counts * np.log2(np.maximum(counts, 1))
    targets = Targets(limits.criterion, table.n_classes, sample.is_unweighted, table.target, sample.weights, x_log_x)
    # The top of the tree and the subtrees under it each number their nodes in half of this; few pages are touched.
    capacity = 4 * n_samples
    draft = np.empty(capacity, NODE), np.empty((capacity, len(STAT_NAMES))), np.empty(capacity, WORK)
    lists = presorted_lists(sample, limits.features, threads)
    return Growth(limits, targets, table.columns, table.n_categories, table.is_date, lists, *draft)


def most_levels(growth: Growth, n_rows: int) -> int:
    return min(int(growth.n_categories.max(initial=0)) + 1, n_rows)


def empty_scratch(growth: Growth, n_rows: int) -> Scratch:
    n_features, width = len(growth.limits.features), max(growth.targets.n_classes, 2)
    n_levels = most_levels(growth, n_rows)
    return Scratch(
        sweep=Sweep(np.empty((6, n_rows)), np.empty((2, n_rows), np.int64), np.zeros((2, width))),
        levels=empty_levels(n_levels, width),
        level_ends=np.empty(n_levels + 1, np.int64),
        spare=np.empty(n_rows, np.uint64),
        sides=np.empty(len(growth.targets.values), np.uint8),
        drawn=np.empty(n_features, np.int64),
        gains=np.empty(n_features),
        cuts=np.empty(n_features, np.int64),
    )
