"""Grow one binned tree on all threads: they share the features of a large node, and take small subtrees whole."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats, Longs, Records
from core.data.table import Sample
from core.grow.binned.nodes import divide, write_leaf
from core.grow.binned.rows import BinnedRows
from core.grow.binned.search import choose, draw_features, search_features, weigh_classes, weigh_numbers
from core.grow.binned.state import WORK, Growth, Scratch, empty_scratch, start_growth
from core.grow.limits import STAT_NAMES, UNLIMITED, Grown, Limits
from core.heap import pop, push
from core.intrinsics import signed
from core.jit import inlined, kernel
from core.lanes import WIDTH
from core.model.draft import Draft, empty_draft, finish
from core.threads import map_threads

_FEWEST_SHARED_ROWS = 10_000  # Below this, waking a thread costs more than it saves.
_SUBTREES_PER_THREAD = 4
_ROOM_PER_ROW = 8  # for keys, and for values: a first guess, which few trees exceed

_FRESH, _SEARCHED, _SET_ASIDE = range(3)
_N_WAITING, _N_CHOSEN, _NEXT_NODE, _SPLITS_LEFT = range(4)
_NONE = -1


class Frontier(NamedTuple):
    """Where the growth of one subtree stands."""

    work: Records  # of WORK; the arrays below hold indices into it
    waiting: Longs  # a stack of the nodes not yet searched; depth first keeps a subtree's rows in cache
    chosen: Longs  # under max_leaf_nodes, a heap of the nodes whose split is chosen and not yet made
    priorities: Floats
    counts: Longs  # at _N_WAITING and the names after it


def grow_binned(binned: BinnedRows, sample: Sample, limits: Limits, key: np.uint64, threads: int) -> Grown:
    """`sample` may weigh the binned rows anew. Those that it leaves out get their leaves too."""
    room = _ROOM_PER_ROW * len(binned.rows)
    while True:
        growth, root = start_growth(binned, sample, limits, key)
        # The top of the tree and the subtrees under it each number their nodes in half of the draft.
        draft = empty_draft(4 * len(binned.rows), len(STAT_NAMES) if limits.describes_splits else 1, room, room)
        _Grower(binned, growth, draft, root, threads).grow()
        needed = max(growth.n_keys[0], growth.n_values[0])
        if needed <= room:
            return _finish(growth, draft)
        room = needed


@dataclass
class _Grower:
    binned: BinnedRows
    growth: Growth
    draft: Draft
    root: Any
    threads: int
    scratches: list[Scratch] = field(default_factory=list)

    def grow(self) -> None:
        n_rows, max_leaf_nodes = _n_rows(self.root), self.growth.limits.max_leaf_nodes
        if self.threads == 1 or n_rows < _FEWEST_SHARED_ROWS:
            large = pause_at = UNLIMITED
        elif max_leaf_nodes < UNLIMITED:
            large = pause_at = _FEWEST_SHARED_ROWS
        else:
            large, pause_at = max(_FEWEST_SHARED_ROWS, n_rows // (_SUBTREES_PER_THREAD * self.threads)), 0
        self.scratches.append(empty_scratch(self.binned, self.growth, n_rows))
        arrays = self.binned, self.growth, self.draft, self.scratches[0]
        frontier, stage, subtrees = _frontier(self.root, 1, max_leaf_nodes - 1), _FRESH, []
        while (paused := _advance(*arrays, frontier, stage, pause_at)) != _NONE:
            work = frontier.work[paused].copy()
            stage = _SEARCHED if _n_rows(work) >= large else _SET_ASIDE
            if stage == _SEARCHED:
                self._search_together(work)
            else:
                subtrees.append(work)
        map_threads(self._grow_subtree, sorted(subtrees, key=_n_rows, reverse=True), self.threads)

    def _search_together(self, work: Any) -> None:
        binned, growth, scratches = self.binned, self.growth, self.scratches
        step = min(self.threads, -(-int(work["n_drawn"]) // WIDTH))  # A panel with fewer features takes no less time.
        while len(scratches) < step:
            scratches.append(empty_scratch(binned, growth, _n_rows(self.root))._replace(search=scratches[0].search))
        map_threads(lambda i: search_features(binned, growth, scratches[i], work, i, step), range(step), step)

    def _grow_subtree(self, work: Any) -> None:
        frontier = _frontier(work, 2 * (_n_rows(self.root) + int(work["start"])), UNLIMITED)
        scratch = empty_scratch(self.binned, self.growth, _n_rows(work))
        _advance(self.binned, self.growth, self.draft, scratch, frontier, _FRESH, UNLIMITED)


def _n_rows(work: Any) -> int:
    return int(work["end"] - work["start"])


def _frontier(root: Any, next_node: int, n_splits: int) -> Frontier:
    n_rows = _n_rows(root)
    work, (waiting, chosen) = np.empty(2 * (int(root["depth"]) + n_rows), WORK), np.empty((2, n_rows), np.int64)
    work[0], waiting[0] = root, 0
    return Frontier(work, waiting, chosen, np.empty(n_rows), np.array([1, 0, next_node, n_splits]))


@kernel
def _advance(
    binned: BinnedRows, growth: Growth, draft: Draft, scratch: Scratch, frontier: Frontier, stage: int, pause_at: int
) -> int:
    """Grow on this thread, but stop short of searching a node of `pause_at` rows or more, and give that one.

    `stage` says what the caller did with the node at which the last call stopped.
    """
    counts, search = frontier.counts, scratch.search
    is_best_first = growth.limits.max_leaf_nodes < UNLIMITED
    while counts[_N_WAITING]:
        index = frontier.waiting[counts[_N_WAITING] - 1]
        work = frontier.work[index]
        entries = growth.entries[work.depth & 1, work.start : work.end]
        if stage == _FRESH:
            if growth.n_classes:
                weigh_classes(growth, search, work, entries)
            else:
                weigh_numbers(growth, search, work, entries)
            work.n_drawn = draw_features(binned, growth, search, work, entries) if counts[_SPLITS_LEFT] else 0
            if work.n_drawn:
                if len(entries) >= pause_at:
                    return int(index)
                search_features(binned, growth, scratch, work, signed(0), signed(1))
        counts[_N_WAITING] -= 1
        is_chosen = stage != _SET_ASIDE and choose(growth, search, work)
        if stage != _SET_ASIDE:
            write_leaf(growth, draft, search, work, entries, is_best_first or not is_chosen)
        stage, index = _FRESH, index if is_chosen else _NONE
        if is_best_first:
            index = _trade_for_best(frontier, index)
        if index != _NONE:
            # Depth first, only two nodes of each depth are live, so their records are used again and stay in cache.
            left = counts[_NEXT_NODE] if is_best_first else 2 * work.depth + 1
            divide(binned, growth, draft, scratch, frontier.work[index], frontier.work[left:], counts[_NEXT_NODE])
            frontier.waiting[counts[_N_WAITING]], frontier.waiting[counts[_N_WAITING] + 1] = left + 1, left
            counts[_N_WAITING] += 2
            counts[_NEXT_NODE] += 2
            counts[_SPLITS_LEFT] -= 1
    return _NONE


@inlined
def _trade_for_best(frontier: Frontier, index: int) -> int:
    """Queue a node whose split is chosen. Once every leaf has been searched, give the one that gains most."""
    counts = frontier.counts
    if index != _NONE:
        push(frontier.priorities, frontier.chosen, counts[_N_CHOSEN], -frontier.work[index].gain, index)
        counts[_N_CHOSEN] += 1
    if counts[_N_WAITING] or not counts[_N_CHOSEN] or not counts[_SPLITS_LEFT]:
        return _NONE
    counts[_N_CHOSEN] -= 1
    return pop(frontier.priorities, frontier.chosen, counts[_N_CHOSEN] + 1)


def _finish(growth: Growth, draft: Draft) -> Grown:
    tree, order = finish(draft)
    renumbered = np.empty(len(draft.nodes), np.int32)
    renumbered[order], renumbered[-1] = np.arange(tree.n_nodes, dtype=np.int32), -1
    n_features = len(growth.limits.monotonic)
    gains = np.bincount(tree.feature, tree.stats[:, -1], n_features)[:n_features].astype(np.float64)
    stats = tree.stats / tree.weight[:, None] if growth.limits.describes_splits else np.empty((tree.n_nodes, 0))
    return Grown(tree._replace(stats=stats), renumbered.take(growth.leaves), gains)
