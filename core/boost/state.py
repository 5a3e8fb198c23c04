"""The arrays in which one tree grows. They are made once for a fit, and every thread of a crew sees them all."""

from typing import NamedTuple

import numpy as np

from core.arrays import Bytes, Flags, Floats, Ints, Longs, Records, Rows
from core.boost.gradients import BLOCK
from core.boost.layout import Layout
from core.boost.quantise import Packing

NONE = -1
SPARE_SLOT = 0  # holds a histogram only while it is searched
LEFT, RIGHT, ABSENT = range(3)  # the side of a category, or of unknown values
GRADIENT, HESSIAN, WEIGHT, SQUARES = range(4)
FIXED_POINT = 2.0**61  # A leaf's sums are shares of the tree's totals, in these units.

_LEAST_POOL_BYTES = 64 << 20
_LEAST_ROWS_PER_SHARD = 2 * BLOCK
_MOST_BUNDLES_PER_SHARD = 32  # With more, threads do better to share out the bundles than the rows.


class Settings(NamedTuple):
    """Parameters as plain numbers, in the units of the Objective."""

    max_leaf_nodes: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    max_features: int
    min_gain: float
    l2: float
    max_step: float  # no leaf's final value is further from zero
    packing: Packing


def _record(integers: str, floats: str = "", words: str = "") -> np.dtype[np.void]:
    kinds = ((integers, np.int64), (floats, np.float64), (words, np.uint64))
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()])


# `lower` and `upper` bound the values below a node, and `slot` is its histogram's place in the pool.
NODE = _record("count depth first_child slot is_open", "lower upper", "key")

# A number's bins up to `cut` go left, and `next_bin` is the first with rows to their right, or NONE.
# `merit` ranks splits, and `middle` lies between the two sides' values.
SPLIT = _record("feature cut next_bin unknown_side left_count", "gain merit middle")

# The step at hand parts the rows of `parent`, fills the histogram of `filled`, and subtracts it to get `sibling`'s.
# If the parent's histogram was not kept, the other child is `deferred`, and filled in its turn.
PLAN = _record("output parent filled sibling deferred n_nodes n_waiting n_free", words="key")


class RowState(NamedTuple):
    """Blocks of rows are dealt to shards in turn, and one thread at a time works on a shard."""

    gradients: Floats
    hessians: Floats
    words: Longs  # (n_words, n_rows)
    block_totals: Floats  # (n_blocks, 4) of the magnitudes of GRADIENT, HESSIAN and WEIGHT, and gradients' SQUARES
    totals: Floats  # (4,) never zero
    capacity: int  # the most rows in a shard
    order: Rows  # (n_shards * 2 * capacity,) A node's rows lie together, in its shard's first or second half by turns.
    spans: Longs  # (n_shards, n_nodes, 2) where they start and end
    leaves: Ints  # (n_rows,)
    leaf_sums: Longs  # (n_shards, n_nodes, 3) in FIXED_POINT


class Histograms(NamedTuple):
    joint: Longs  # (n_shards, n_words, bins of all bundles): zero except between filling and search
    pool: Longs  # (n_slots, n_words, bins of all features), cumulative within each feature
    free_slots: Longs


class Nodes(NamedTuple):
    """Node 0 is the root, and siblings are adjacent."""

    plan: Records  # (1,) of PLAN
    nodes: Records  # of NODE
    splits: Records  # of SPLIT: each node's best
    sides: Bytes  # (n_nodes, bins of the largest category feature)
    waiting: Longs  # a heap of the leaves that have a split to make
    priorities: Floats  # its keys
    values: Floats  # what each leaf adds to its rows' scores


class Search(NamedTuple):
    """Each task searches a run of bundles, for the filled node and for its sibling."""

    first_bundle: Longs  # (n_tasks + 1,)
    is_drawn: Flags  # (2, n_features)
    splits: Records  # (n_tasks, 2) of SPLIT
    sides: Bytes  # (n_tasks, 2, as in Nodes)
    ranks: Longs  # (n_tasks, 4, as in Nodes + 1) room to put a feature's categories in order
    rank_keys: Floats  # (n_tasks, as in Nodes)


class State(NamedTuple):
    rows: RowState
    histograms: Histograms
    nodes: Nodes
    search: Search


def new_state(layout: Layout, settings: Settings, threads: int) -> State:
    features, sizes = layout.features, layout.bundles["size"]
    n_rows, n_words, n_nodes = layout.codes.shape[1], settings.packing.n_words, 2 * settings.max_leaf_nodes - 1
    n_joint = int((layout.bundles["start"] + sizes).max(initial=0))
    is_tall = n_rows >= max(threads * _LEAST_ROWS_PER_SHARD, n_joint)
    n_shards = threads if is_tall and len(sizes) <= threads * _MOST_BUNDLES_PER_SHARD else 1
    n_blocks = -(-n_rows // BLOCK)
    capacity = -(-n_blocks // n_shards) * BLOCK
    rows = RowState(
        gradients=np.empty(n_rows),
        hessians=np.empty(n_rows),
        words=np.empty((n_words, n_rows), np.int64),
        block_totals=np.empty((n_blocks, 4)),
        totals=np.empty(4),
        capacity=capacity,
        order=np.empty(n_shards * 2 * capacity, np.uint32),
        spans=np.empty((n_shards, n_nodes, 2), np.int64),
        leaves=np.zeros(n_rows, np.int32),
        leaf_sums=np.empty((n_shards, n_nodes, 3), np.int64),
    )

    n_bins = int(features["n_bins"].sum())
    room = max(_LEAST_POOL_BYTES, 2 * layout.codes.size) // (8 * n_words * n_bins)
    n_slots = 1 + min(max(room, 1), settings.max_leaf_nodes)
    joint, pool = np.zeros((n_shards, n_words, n_joint), np.int64), np.zeros((n_slots, n_words, n_bins), np.int64)

    n_levels = int(features["n_bins"][features["is_category"]].max(initial=0))
    nodes = Nodes(
        plan=np.zeros(1, PLAN),
        nodes=np.empty(n_nodes, NODE),
        splits=np.empty(n_nodes, SPLIT),
        sides=np.empty((n_nodes, n_levels), np.uint8),
        waiting=np.empty(settings.max_leaf_nodes, np.int64),
        priorities=np.empty(settings.max_leaf_nodes),
        values=np.zeros(n_nodes),
    )
    search = Search(
        first_bundle=_share_out(sizes, threads),
        is_drawn=np.ones((2, len(features)), np.bool_),
        splits=np.empty((threads, 2), SPLIT),
        sides=np.empty((threads, 2, n_levels), np.uint8),
        ranks=np.empty((threads, 4, n_levels + 1), np.int64),
        rank_keys=np.empty((threads, n_levels)),
    )
    return State(rows, Histograms(joint, pool, np.empty(n_slots, np.int64)), nodes, search)


def _share_out(sizes: Longs, n_tasks: int) -> Longs:
    """Where each task's run starts, so that all runs hold about as many bins."""
    middles = np.cumsum(sizes) - sizes / 2
    return np.searchsorted(middles, np.linspace(0, sizes.sum(), n_tasks + 1)).astype(np.int64)
