"""Grow one binned tree on all threads: they share the features of a large node, and take small subtrees whole."""

from typing import NamedTuple

import numpy as np

from core.arrays import Bytes, Floats, Ints, Longs
from core.data.table import Sample
from core.grow.binned.nodes import divide, write_leaf
from core.grow.binned.rows import BinnedRows
from core.grow.binned.search import choose, draw_features, search_features, weigh_classes, weigh_numbers
from core.grow.binned.state import Growth, Scratch, empty_scratch, start_growth
from core.grow.limits import UNLIMITED, Grown, Limits
from core.heap import pop, push
from core.jit import inlined, kernel
from core.lanes import WIDTH
from core.model.draft import Draft, finish
from core.model.tree import LEAF
from core.threads import map_threads

_FEWEST_SHARED_ROWS = 10_000  # Below this, waking a thread costs more than it saves.
_SUBTREES_PER_THREAD = 4
_ENTRIES_PER_ROW = 8  # keys, or values: a first guess, which few trees exceed

_FRESH, _SEARCHED, _SET_ASIDE = range(3)
_N_WAITING, _N_CHOSEN, _NEXT_NODE, _SPLITS_LEFT, _N_DRAWN = range(5)
_NONE = -1


class Frontier(NamedTuple):
    """Where the growth of one subtree stands."""

    waiting: Longs  # a stack of the nodes not yet searched; depth first keeps a subtree's rows in cache
    chosen: Longs  # under max_leaf_nodes, a heap of the nodes whose split is chosen and not yet made
    priorities: Floats
    counts: Longs  # at _N_WAITING and the names after it


def grow_binned(binned: BinnedRows, sample: Sample, limits: Limits, key: np.uint64, threads: int) -> Grown:
    """`sample` may weigh the binned rows anew. Those that it leaves out get their leaves too."""
    room = _ENTRIES_PER_ROW * len(binned.rows)
    while True:
        growth, draft = start_growth(binned, sample, limits, room)
        growth.work[0]["key"] = key
        _grow(binned, growth, draft, threads)
        needed = max(growth.n_keys[0], growth.n_values[0])
        if needed <= room:
            return _finish(growth, draft, sample.table.n_rows)
        room = needed


def _grow(binned: BinnedRows, growth: Growth, draft: Draft, threads: int) -> None:
    def n_rows(node: int) -> int:
        return int(growth.work[node]["end"] - growth.work[node]["start"])

    def grow_subtree(node: int) -> None:
        frontier = _frontier(node, n_rows(node), 2 * (n_rows(0) + int(growth.work[node]["start"])), UNLIMITED)
        _advance(binned, growth, draft, empty_scratch(binned, growth, n_rows(node)), frontier, _FRESH, UNLIMITED)

    def search_together(node: int, n_drawn: int) -> None:
        step = min(threads, -(-n_drawn // WIDTH))  # A panel with fewer features takes no less time.
        while len(scratches) < step:
            scratches.append(empty_scratch(binned, growth, n_rows(0))._replace(search=scratches[0].search))
        map_threads(lambda i: search_features(binned, growth, scratches[i], node, n_drawn, i, step), range(step), step)

    if threads == 1 or n_rows(0) < _FEWEST_SHARED_ROWS:
        large = pause_at = UNLIMITED
    elif growth.limits.max_leaf_nodes < UNLIMITED:
        large = pause_at = _FEWEST_SHARED_ROWS
    else:
        large, pause_at = max(_FEWEST_SHARED_ROWS, n_rows(0) // (_SUBTREES_PER_THREAD * threads)), 0
    scratches, subtrees = [empty_scratch(binned, growth, n_rows(0))], []
    frontier, stage = _frontier(0, n_rows(0), 1, growth.limits.max_leaf_nodes - 1), _FRESH
    while (node := _advance(binned, growth, draft, scratches[0], frontier, stage, pause_at)) != _NONE:
        stage = _SEARCHED if n_rows(node) >= large else _SET_ASIDE
        if stage == _SEARCHED:
            search_together(node, int(frontier.counts[_N_DRAWN]))
        else:
            subtrees.append(node)
    map_threads(grow_subtree, sorted(subtrees, key=n_rows, reverse=True), threads)


def _frontier(root: int, n_rows: int, next_node: int, n_splits: int) -> Frontier:
    waiting, chosen = np.empty((2, n_rows + 1), np.int64)
    waiting[0] = root
    return Frontier(waiting, chosen, np.empty(n_rows), np.array([1, 0, next_node, n_splits, 0]))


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
        node = frontier.waiting[counts[_N_WAITING] - 1]
        work = growth.work[node]
        if stage == _FRESH:
            entries = growth.entries[work.depth & 1, work.start : work.end]
            if growth.n_classes:
                weigh_classes(growth, search, work, entries)
            else:
                weigh_numbers(growth, search, work, entries)
            counts[_N_DRAWN] = draw_features(binned, growth, search, work, entries) if counts[_SPLITS_LEFT] else 0
            if counts[_N_DRAWN]:
                if work.end - work.start >= pause_at:
                    return int(node)
                search_features(binned, growth, scratch, node, counts[_N_DRAWN], np.int64(0), np.int64(1))
        counts[_N_WAITING] -= 1
        is_chosen = stage != _SET_ASIDE and choose(growth, search, work, counts[_N_DRAWN])
        if stage != _SET_ASIDE:
            write_leaf(growth, draft, search, node, not is_chosen or is_best_first or growth.limits.describes_splits)
        stage, node = _FRESH, node if is_chosen else _NONE
        if is_best_first:
            node = _trade_for_best(frontier, node, work.gain)
        if node != _NONE:
            left = counts[_NEXT_NODE]
            divide(binned, growth, draft, scratch, node, left)
            frontier.waiting[counts[_N_WAITING]], frontier.waiting[counts[_N_WAITING] + 1] = left + 1, left
            counts[_N_WAITING] += 2
            counts[_NEXT_NODE] += 2
            counts[_SPLITS_LEFT] -= 1
    return _NONE


@inlined
def _trade_for_best(frontier: Frontier, node: int, gain: float) -> int:
    """Queue a node whose split is chosen. Once every leaf has been searched, give the one that gains most."""
    counts = frontier.counts
    if node != _NONE:
        push(frontier.priorities, frontier.chosen, counts[_N_CHOSEN], -gain, node)
        counts[_N_CHOSEN] += 1
    if counts[_N_WAITING] or not counts[_N_CHOSEN] or not counts[_SPLITS_LEFT]:
        return _NONE
    counts[_N_CHOSEN] -= 1
    return pop(frontier.priorities, frontier.chosen, counts[_N_CHOSEN] + 1)


def _finish(growth: Growth, draft: Draft, n_rows: int) -> Grown:
    tree, order = finish(draft)
    leaves, gains = np.full(n_rows, -1, np.int32), np.zeros(len(growth.limits.monotonic))
    _note_nodes(growth, order, tree.kind, leaves, gains)
    if growth.limits.describes_splits:
        costs = growth.work["cost"][order], np.where(tree.is_split, growth.work["gain"][order], 0.0)
        tree = tree._replace(stats=np.column_stack(costs) / tree.weight[:, None])
    return Grown(tree, leaves, gains)


@kernel
def _note_nodes(growth: Growth, order: Ints, kind: Bytes, leaves: Ints, gains: Floats) -> None:
    for node in range(len(order)):
        work = growth.work[order[node]]
        if kind[node] != LEAF:
            gains[work.feature] += work.gain
            continue
        for entry in growth.entries[work.depth & 1, work.start : work.end]:
            leaves[entry.row] = node
        for row in growth.passengers[work.depth & 1, work.first_passenger : work.end_passenger]:
            leaves[row] = node
