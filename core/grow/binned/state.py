"""The arrays that binned growth works in."""

from typing import Any, NamedTuple

import numpy as np

from core.arrays import Bytes, Floats, Ints, Labels, Longs, Records, Rows, Words
from core.data.bins import N_CODES
from core.data.table import Sample, Table
from core.grow.binned.rows import BinnedRows
from core.grow.categories import Levels, empty_levels
from core.grow.limits import Limits
from core.intrinsics import signed
from core.jit import kernel
from core.lanes import WIDTH, empty_lanes
from core.model.draft import Draft, empty_draft

MOST_PAIRED_ROWS = 1024
N_WAITING, N_CHOSEN, NEXT_NODE, SPLITS_LEFT = range(4)

_EVERY_BIN = empty_lanes(N_CODES + 1)
_EVERY_BIN[:] = np.arange(N_CODES + 1).repeat(WIDTH)

# A row of the sample. It carries what the search needs, so that a node reads one run of memory.
ENTRY = np.dtype([("weight", np.float64), ("target", np.float64), ("row", np.uint32), ("label", np.uint32)], align=True)

# What growth knows of a node beside its entry in the draft.
WORK = np.dtype(
    [
        ("key", np.uint64),  # the hash of its path
        ("weight", np.float64),
        ("centre", np.float64),  # what is taken off each target before it is summed
        ("cost", np.float64),  # weight * impurity
        ("lower", np.float64),  # monotonic bounds on its value
        ("upper", np.float64),
        ("gain", np.float64),  # From here to `cut`: its best split, once searched.
        ("feature", np.uint32),
        ("cut", np.int32),  # the last bin that goes left; negated if unknown values go right
        ("node", np.uint32),  # in the draft
        ("start", np.uint32),  # its stretch of the entries
        ("end", np.uint32),
        ("first_passenger", np.uint32),  # and of the passengers
        ("end_passenger", np.uint32),
        ("depth", np.int32),
        ("n_present", np.int32),  # classes; 1 for regression
        ("n_drawn", np.int32),  # features
    ],
    align=True,
)


class Growth(NamedTuple):
    """Shared by all threads. A split moves its rows from one half of `entries` and `passengers` to the other."""

    limits: Limits
    n_classes: int
    weight: float  # of the root
    is_constrained: bool  # whether any feature is monotonic
    entries: Records  # (2, n_samples) of ENTRY
    passengers: Rows  # (2, n) rows with no weight in this tree, which ride along to learn their leaves
    leaves: Ints  # (table.n_rows,) as the draft numbers them
    costs: Floats  # of each of the draft's nodes, if splits are described
    gains: Floats  # of each of its splits
    n_keys: Longs  # (1,) asked of the draft so far, which may be more than it has room for
    n_values: Longs


class Search(NamedTuple):
    """The node that is being searched. Threads that share a node share this."""

    totals: Floats  # of each class that is present; for regression, the mean
    present: Ints  # those classes, ascending
    channel: Rows  # (n_classes,) a class's place among them
    by_class: Floats  # all zero between uses
    drawn: Ints  # the features to search
    gains: Floats  # of each one's best split
    cuts: Ints  # as WORK's cut


class Panel(NamedTuple):
    """One thread's room for searching WIDTH number columns, each in a lane."""

    slots: Words  # (WIDTH,) their places in Search.drawn
    features: Words  # (WIDTH,) a lane that is not in use keeps an earlier one
    bins: Words  # of each row of the node, a byte a lane
    cuts: Floats  # Lanes: for each candidate, the last bin that goes left
    every_bin: Floats  # the same, where the candidates are the bins in order
    sums: Floats  # Lanes (n_channels, n_candidates): what goes left
    answers: Floats  # Lanes: the best gains, their cuts, and the monotonic directions


class Grouping(NamedTuple):
    """One thread's room for searching a category column."""

    levels: Levels
    bins: Longs  # of the levels that are present
    place: Rows  # (most bins,) 1 + a bin's place among those; all zero between uses
    latest: Longs  # the node, the feature and the number of levels that `levels` speaks of
    sides: Bytes  # (most bins,) the branch that each bin takes at the split being made


class Scratch(NamedTuple):
    search: Search
    panel: Panel
    grouping: Grouping


class Frontier(NamedTuple):
    """Where the growth of one subtree stands."""

    work: Records  # of WORK; the arrays below hold indices into it
    waiting: Longs  # a stack of the nodes not yet searched; depth first keeps a subtree's rows in cache
    chosen: Longs  # under max_leaf_nodes, a heap of the nodes whose split is chosen and not yet made
    priorities: Floats
    counts: Longs  # at N_WAITING and the names after it


class Room(NamedTuple):
    """All that one tree grows in. The next tree takes it over, since fresh pages cost a sixth of a tree's time."""

    growth: Growth
    draft: Draft
    scratch: Scratch
    frontier: Frontier


def empty_room(binned: BinnedRows, table: Table, limits: Limits, n_numbers: int) -> Room:
    """The draft takes `n_numbers` keys, and as many values. Pages that are never written cost nothing."""
    n_rows = len(binned.rows)
    n_nodes = 4 * n_rows  # The top of the tree and the subtrees under it each number their nodes in half of this.
    growth = Growth(
        limits=limits,
        n_classes=table.n_classes,
        weight=0.0,
        is_constrained=bool(limits.monotonic.any()),
        entries=np.empty((2, n_rows + 1), ENTRY),
        passengers=np.empty((2, n_rows + 1), np.uint32),
        leaves=np.full(table.n_rows, -1, np.int32),
        costs=np.empty(n_nodes),
        gains=np.empty(n_nodes),
        n_keys=np.empty(1, np.int64),
        n_values=np.empty(1, np.int64),
    )
    draft = empty_draft(n_nodes, 0, n_numbers, n_numbers)
    return Room(growth, draft, empty_scratch(binned, growth, n_rows), empty_frontier(n_rows, 0))


def start_growth(room: Room, binned: BinnedRows, sample: Sample, limits: Limits, key: np.uint64) -> tuple[Growth, Any]:
    """With the root's WORK."""
    table, growth, root = sample.table, room.growth, np.zeros(1, WORK)[0]
    root["key"], root["lower"], root["upper"] = key, -np.inf, np.inf
    root["end"], root["end_passenger"], weight = _board(
        binned.rows, sample.weights, table.target, table.labels, growth.entries[0], growth.passengers[0]
    )
    growth.n_keys[0] = growth.n_values[0] = 0
    return growth._replace(limits=limits, weight=weight), root


def empty_frontier(n_rows: int, depth: int) -> Frontier:
    waiting, chosen = np.empty((2, n_rows), np.int64)
    return Frontier(np.empty(2 * (depth + n_rows), WORK), waiting, chosen, np.empty(n_rows), np.empty(4, np.int64))


def empty_scratch(binned: BinnedRows, growth: Growth, n_rows: int) -> Scratch:
    width, n_features = max(growth.n_classes, 2), len(growth.limits.features)
    search = Search(
        totals=np.empty(width + 1),
        present=np.empty(width + 1, np.int32),
        channel=np.zeros(width, np.uint32),
        by_class=np.zeros(width),
        drawn=np.empty(n_features, np.int32),
        gains=np.empty(n_features),
        cuts=np.empty(n_features, np.int32),
    )
    n_candidates = max(N_CODES, min(n_rows, MOST_PAIRED_ROWS)) + 2
    panel = Panel(
        slots=np.empty(WIDTH, np.uint64),
        features=np.zeros(WIDTH, np.uint64),
        bins=np.empty(n_rows, np.uint64),
        cuts=empty_lanes(n_candidates),
        every_bin=_EVERY_BIN,
        sums=empty_lanes((min(width, n_rows + 1) + 1) * n_candidates),
        answers=empty_lanes(3),
    )
    n_bins = int(binned.n_bins.max(initial=N_CODES))
    n_levels = min(n_bins, n_rows)
    grouping = Grouping(
        empty_levels(n_levels, width),
        np.empty(n_levels, np.int64),
        np.zeros(n_bins, np.uint32),
        np.empty(3, np.int64),
        np.empty(n_bins, np.uint8),
    )
    return Scratch(search, panel, grouping)


@kernel
def _board(
    rows: Rows, weights: Floats, target: Floats, labels: Labels, entries: Records, passengers: Rows
) -> tuple[int, int, float]:
    """Count the entries, the passengers and the weight. Both stores happen, so nothing branches."""
    n_entries, n_passengers, weight = np.uint64(0), np.uint64(0), 0.0
    for row in rows:
        entry = entries[n_entries]
        entry.weight, entry.target, entry.row, entry.label = weights[row], target[row], row, labels[row]
        passengers[n_passengers] = row
        n_entries += np.uint64(weights[row] > 0)
        n_passengers += np.uint64(weights[row] <= 0)
        weight += weights[row]
    return signed(n_entries), signed(n_passengers), weight
