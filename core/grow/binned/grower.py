"""Grow one binned tree on all threads: they share the features of a large node, and take small subtrees whole."""

from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from core.arrays import Bytes, Floats, Ints
from core.data.table import Sample
from core.grow.binned.leaves import write_leaf
from core.grow.binned.rows import BinnedRows, bin_rows
from core.grow.binned.search import choose, draw_features, search_features, weigh_classes, weigh_numbers
from core.grow.binned.splits import divide
from core.grow.binned.state import (
    N_CHOSEN,
    N_WAITING,
    NEXT_NODE,
    SPLITS_LEFT,
    Frontier,
    Growth,
    Room,
    Scratch,
    empty_frontier,
    empty_room,
    empty_scratch,
    start_growth,
)
from core.grow.limits import UNLIMITED, Grown, Limits
from core.heap import pop, push
from core.intrinsics import signed
from core.jit import inlined, kernel
from core.lanes import WIDTH
from core.model.draft import Draft, finish
from core.model.tree import LEAF
from core.threads import map_threads

_FEWEST_SHARED_ROWS = 10_000  # Below this, waking a thread costs more than it saves.
_SUBTREES_PER_THREAD = 4
_NUMBERS_PER_ROW = 8  # room for keys, and for values: a first guess, which few trees exceed

_FRESH, _SEARCHED, _SET_ASIDE = range(3)
_NONE = -1


class BinnedGrower:
    """Bins a sample once. Any thread may then grow trees on it, whose limits differ at most in their features."""

    def __init__(self, sample: Sample, max_bins: int, threads: int) -> None:
        self._binned = bin_rows(sample, max_bins, threads)
        self._rooms: SimpleQueue[Room] = SimpleQueue()

    def grow(self, sample: Sample, limits: Limits, key: np.uint64, threads: int) -> Grown:
        """`sample` may weigh the binned rows anew. Those that it leaves out get their leaves too."""
        binned = self._binned
        try:
            room = self._rooms.get_nowait()
        except Empty:
            room = empty_room(binned, sample.table, limits, _NUMBERS_PER_ROW * len(binned.rows))
        while True:
            growth, root = start_growth(room, binned, sample, limits, key)
            _Team(binned, growth, room.draft, root, threads, [room.scratch]).grow(room.frontier)
            needed = max(growth.n_keys[0], growth.n_values[0])
            if needed <= len(room.draft.key):
                break
            room = empty_room(binned, sample.table, limits, 2 * needed)
        grown = _finish(growth, room.draft)
        self._rooms.put(room)
        return grown


@dataclass(frozen=True)
class _Team:
    """The threads at work on one tree."""

    binned: BinnedRows
    growth: Growth
    draft: Draft
    root: Any
    threads: int
    scratches: list[Scratch]

    def grow(self, frontier: Frontier) -> None:
        n_rows, max_leaf_nodes = _n_rows(self.root), self.growth.limits.max_leaf_nodes
        if self.threads == 1 or n_rows < _FEWEST_SHARED_ROWS:
            large = pause_at = UNLIMITED
        elif max_leaf_nodes < UNLIMITED:
            large = pause_at = _FEWEST_SHARED_ROWS
        else:
            large, pause_at = max(_FEWEST_SHARED_ROWS, n_rows // (_SUBTREES_PER_THREAD * self.threads)), 0
        _plant(frontier, self.root, 1, max_leaf_nodes - 1)
        arrays, stage, subtrees = (self.binned, self.growth, self.draft, self.scratches[0], frontier), _FRESH, []
        while (paused := _advance(*arrays, stage, pause_at)) != _NONE:
            work = frontier.work[paused].copy()
            stage = _SEARCHED if _n_rows(work) >= large else _SET_ASIDE
            if stage == _SEARCHED:
                self._search_together(work)
            else:
                subtrees.append(work)
        map_threads(self._grow_subtree, sorted(subtrees, key=_n_rows, reverse=True), self.threads)

    def _search_together(self, work: Any) -> None:
        binned, growth, scratches = self.binned, self.growth, self.scratches
        step = min(self.threads, -(-int(work["n_drawn"]) // WIDTH))  # A panel with fewer features saves little time.
        while len(scratches) < step:
            scratches.append(empty_scratch(binned, growth, _n_rows(self.root))._replace(search=scratches[0].search))
        map_threads(lambda i: search_features(binned, growth, scratches[i], work, i, step), range(step), step)

    def _grow_subtree(self, work: Any) -> None:
        frontier = empty_frontier(_n_rows(work), int(work["depth"]))
        _plant(frontier, work, 2 * (_n_rows(self.root) + int(work["start"])), UNLIMITED)
        scratch = empty_scratch(self.binned, self.growth, _n_rows(work))
        _advance(self.binned, self.growth, self.draft, scratch, frontier, _FRESH, UNLIMITED)


def _n_rows(work: Any) -> int:
    return int(work["end"] - work["start"])


def _plant(frontier: Frontier, root: Any, next_node: int, n_splits: int) -> None:
    frontier.work[0], frontier.waiting[0], frontier.counts[:] = root, 0, (1, 0, next_node, n_splits)


@kernel
def _advance(
    binned: BinnedRows, growth: Growth, draft: Draft, scratch: Scratch, frontier: Frontier, stage: int, pause_at: int
) -> int:
    """Grow on this thread, but stop short of searching a node of `pause_at` rows or more, and give that one.

    `stage` says what the caller did with the node at which the last call stopped.
    """
    counts, search = frontier.counts, scratch.search
    is_best_first = growth.limits.max_leaf_nodes < UNLIMITED
    while counts[N_WAITING]:
        index = frontier.waiting[counts[N_WAITING] - 1]
        work = frontier.work[index]
        entries = growth.entries[work.depth & 1, work.start : work.end]
        if stage == _FRESH:
            if growth.n_classes:
                weigh_classes(growth, search, work, entries)
            else:
                weigh_numbers(growth, search, work, entries)
            work.n_drawn = draw_features(binned, growth, search, work, entries) if counts[SPLITS_LEFT] else 0
            if work.n_drawn:
                if len(entries) >= pause_at:
                    return int(index)
                search_features(binned, growth, scratch, work, signed(0), signed(1))
        counts[N_WAITING] -= 1
        is_chosen = stage != _SET_ASIDE and choose(growth, search, work)
        if stage != _SET_ASIDE:
            write_leaf(growth, draft, search, work, entries, is_best_first or not is_chosen)
        stage, index = _FRESH, index if is_chosen else _NONE
        if is_best_first:
            index = _trade_for_best(frontier, index)
        if index != _NONE:
            # Depth first, only two nodes of each depth are live, so their records are used again and stay in cache.
            left = counts[NEXT_NODE] if is_best_first else 2 * work.depth + 1
            divide(binned, growth, draft, scratch, frontier.work[index], frontier.work[left:], counts[NEXT_NODE])
            frontier.waiting[counts[N_WAITING]], frontier.waiting[counts[N_WAITING] + 1] = left + 1, left
            counts[N_WAITING] += 2
            counts[NEXT_NODE] += 2
            counts[SPLITS_LEFT] -= 1
    return _NONE


@inlined
def _trade_for_best(frontier: Frontier, index: int) -> int:
    """Queue a node whose split is chosen. Once every leaf has been searched, give the one that gains most."""
    counts = frontier.counts
    if index != _NONE:
        push(frontier.priorities, frontier.chosen, counts[N_CHOSEN], -frontier.work[index].gain, index)
        counts[N_CHOSEN] += 1
    if counts[N_WAITING] or not counts[N_CHOSEN] or not counts[SPLITS_LEFT]:
        return _NONE
    counts[N_CHOSEN] -= 1
    return pop(frontier.priorities, frontier.chosen, counts[N_CHOSEN] + 1)


def _finish(growth: Growth, draft: Draft) -> Grown:
    tree, order = finish(draft)
    leaves, gains = np.empty_like(growth.leaves), np.zeros(len(growth.limits.monotonic))
    if growth.limits.describes_splits:
        costs = growth.costs[order], np.where(tree.is_split, growth.gains[order], 0.0)
        tree = tree._replace(stats=np.column_stack(costs) / tree.weight[:, None])
    _renumber(order, tree.kind, tree.feature, growth.gains, growth.leaves, leaves, gains)
    return Grown(tree, leaves, gains)


@kernel
def _renumber(
    order: Ints, kind: Bytes, feature: Ints, by_node: Floats, drafted: Ints, leaves: Ints, gains: Floats
) -> None:
    """Sum each feature's gains, and give each row's leaf its final number. A leaf has no gain, and keeps that there."""
    for node in range(len(order)):
        old = np.uint32(order[node])
        if kind[node] == LEAF:
            by_node[old] = node
        else:
            gains[feature[node]] += by_node[old]
    for row in range(len(leaves)):
        leaves[row] = by_node[np.uint32(drafted[row])] if drafted[row] >= 0 else -1
