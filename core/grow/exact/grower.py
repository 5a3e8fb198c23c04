"""Grow one exact tree on all threads: they share the features of a large node, and take small subtrees whole."""

from threading import Lock
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, Longs, Records, Words
from core.data.table import Sample
from core.grow.exact.nodes import choose, describe, divide, draw_features, partition_lists
from core.grow.exact.search import search
from core.grow.exact.state import Growth, Pool, Scratch, empty_scratch, most_levels, start_growth
from core.grow.exact.words import row_of
from core.grow.limits import UNLIMITED, Grown, Limits
from core.heap import pop, push
from core.intrinsics import signed
from core.jit import kernel
from core.model.draft import Draft, finish
from core.threads import map_threads

_FEWEST_SHARED_CELLS = 200_000  # Below this, waking a thread costs more than it saves.
_SUBTREES_PER_THREAD = 4
_LARGEST_POOL = 1 << 18
_SIZE, _NEXT_NODE, _SPLITS_LEFT = range(3)


class Frontier(NamedTuple):
    """A heap of the nodes whose split is chosen and not yet made."""

    priorities: Floats
    nodes: Longs
    counters: Longs  # at _SIZE, _NEXT_NODE and _SPLITS_LEFT


def grow_exact(sample: Sample, limits: Limits, key: np.uint64, threads: int) -> Grown:
    if len(sample.rows) * len(limits.features) < _FEWEST_SHARED_CELLS / 10:
        threads = 1
    return _Grower(sample.as_cases() if sample.is_unweighted else sample, limits, threads).grow(key)


class _Grower:
    def __init__(self, sample: Sample, limits: Limits, threads: int) -> None:
        self.growth = start_growth(sample, limits, threads)
        self.n_samples = len(sample.rows)
        self.threads = threads
        self.pools: list[Pool] = []
        self.pools_lock = Lock()
        self.room_for_split = 2 * max(sample.table.n_classes, 2) + most_levels(self.growth, self.n_samples)
        self.scratch = empty_scratch(self.growth, self.n_samples)
        shared = {name: getattr(self.scratch, name) for name in ("sides", "drawn", "gains", "cuts")}
        others = [empty_scratch(self.growth, self.n_samples)._replace(**shared) for _ in range(threads - 1)]
        self.scratches = [self.scratch, *others]

    def grow(self, key: np.uint64) -> Grown:
        limits, root = self.growth.limits, self.growth.work[0]
        root["key"], root["start"], root["end"], root["depth"] = key, 0, self.n_samples, 0
        root["lower"], root["upper"] = -np.inf, np.inf
        describe(self.growth, self.scratch.sweep, self._new_pool(0), 0)
        frontier = _empty_frontier(self.n_samples, 1, limits.max_leaf_nodes - 1)
        self._search_together(frontier, 0)

        large = _FEWEST_SHARED_CELLS // max(len(limits.features), 1) if self.threads > 1 else UNLIMITED
        is_best_first = limits.max_leaf_nodes < UNLIMITED
        if not is_best_first:
            large = max(large, self.n_samples // (_SUBTREES_PER_THREAD * self.threads))
        subtrees = []
        while frontier.counters[_SIZE] and frontier.counters[_SPLITS_LEFT]:
            if self._n_rows(frontier.nodes[0]) >= large:
                self._split_together(frontier, _take(frontier))
            elif is_best_first or self.threads == 1:
                _advance(
                    self.growth, self.scratch, self._new_pool(self.n_samples), frontier, large, self.room_for_split
                )
            else:
                subtrees.append(_take(frontier))
        map_threads(self._grow_subtree, sorted(subtrees, key=self._n_rows, reverse=True), self.threads)
        return self._finish()

    def _n_rows(self, node: int) -> int:
        work = self.growth.work[node]
        return int(work["end"] - work["start"])

    def _new_pool(self, n_rows: int) -> Pool:
        size = min(2 * n_rows, _LARGEST_POOL) + self.room_for_split
        with self.pools_lock:
            offset = self.pools[-1].offset + len(self.pools[-1].numbers) if self.pools else 0
            self.pools.append(Pool(np.empty(size), np.empty(size, np.int32), offset, np.zeros(1, np.int64)))
            return self.pools[-1]

    def _search_together(self, frontier: Frontier, node: int) -> None:
        growth, threads = self.growth, self.threads
        if growth.work[node]["gain"] < 0:
            return
        n_drawn = draw_features(growth, self.scratch, node)
        map_threads(lambda i: search(growth, self.scratches[i], node, n_drawn, i, threads), range(threads), threads)
        if choose(growth, self.scratch, node, n_drawn):
            _offer(growth.work, frontier, node, growth.limits.max_leaf_nodes)

    def _split_together(self, frontier: Frontier, node: int) -> None:
        growth, threads = self.growth, self.threads
        left = _number_children(frontier)
        divide(growth, self.scratch, self._new_pool(0), node, left)
        if growth.work["gain"][left : left + 2].max() >= 0:
            map_threads(lambda i: partition_lists(growth, self.scratches[i], node, i, threads), range(threads), threads)
        for child in (left, left + 1):
            self._search_together(frontier, child)

    def _grow_subtree(self, node: int) -> None:
        n_rows = self._n_rows(node)
        frontier = _empty_frontier(n_rows, 2 * (self.n_samples + int(self.growth.work[node]["start"])), UNLIMITED)
        _offer(self.growth.work, frontier, node, UNLIMITED)
        scratch = empty_scratch(self.growth, n_rows)
        while frontier.counters[_SIZE]:
            _advance(self.growth, scratch, self._new_pool(n_rows), frontier, UNLIMITED, self.room_for_split)

    def _finish(self) -> Grown:
        growth = self.growth
        numbers = np.concatenate([pool.numbers for pool in self.pools])
        indices = np.concatenate([pool.indices for pool in self.pools])
        tree, order = finish(Draft(growth.nodes, growth.stats, numbers, indices, indices.astype(np.uint16), numbers))
        leaves = np.full(len(growth.targets.values), -1, np.int32)
        _note_leaves(growth.work, growth.lists[-1], order, tree.child_start, leaves)
        gains = np.bincount(tree.feature, tree.weight * tree.stats[:, 1], len(growth.columns))[: len(growth.columns)]
        if not growth.limits.describes_splits:
            tree = tree._replace(stats=np.empty((tree.n_nodes, 0)))
        return Grown(tree, leaves, gains.astype(np.float64))


def _empty_frontier(n_rows: int, next_node: int, n_splits: int) -> Frontier:
    return Frontier(np.empty(n_rows), np.empty(n_rows, np.int64), np.array([0, next_node, n_splits]))


@kernel
def _offer(work: Records, frontier: Frontier, node: int, max_leaf_nodes: int) -> None:
    # With no limit on leaves any order gives the same tree, and left to right keeps a subtree's rows in cache.
    priority = -work[node].gain if max_leaf_nodes < UNLIMITED else float(work[node].start)
    push(frontier.priorities, frontier.nodes, frontier.counters[_SIZE], priority, node)
    frontier.counters[_SIZE] += 1


@kernel
def _take(frontier: Frontier) -> int:
    frontier.counters[_SIZE] -= 1
    return pop(frontier.priorities, frontier.nodes, frontier.counters[_SIZE] + 1)


@kernel
def _number_children(frontier: Frontier) -> int:
    frontier.counters[_NEXT_NODE] += 2
    frontier.counters[_SPLITS_LEFT] -= 1
    return int(frontier.counters[_NEXT_NODE] - 2)


@kernel
def _advance(growth: Growth, scratch: Scratch, pool: Pool, frontier: Frontier, large: int, room: int) -> None:
    """Make splits on this thread until none is left, the next node is large or the pool is full."""
    zero, one = signed(0), signed(1)
    while frontier.counters[_SIZE] and frontier.counters[_SPLITS_LEFT] and pool.used[0] + room <= len(pool.numbers):
        if growth.work[frontier.nodes[0]].end - growth.work[frontier.nodes[0]].start >= large:
            return
        node, left = _take(frontier), _number_children(frontier)
        divide(growth, scratch, pool, node, left)
        if max(growth.work[left].gain, growth.work[left + 1].gain) >= 0:
            partition_lists(growth, scratch, node, zero, one)
        for child in range(left, left + 2):
            if growth.work[child].gain >= 0:
                n_drawn = draw_features(growth, scratch, child)
                search(growth, scratch, child, n_drawn, zero, one)
                if choose(growth, scratch, child, n_drawn):
                    _offer(growth.work, frontier, child, growth.limits.max_leaf_nodes)


@kernel
def _note_leaves(work: Records, words: Words, order: Ints, child_start: Ints, leaves: Ints) -> None:
    for node in range(len(order)):
        if child_start[node] == child_start[node + 1]:
            for position in range(work[order[node]].start, work[order[node]].end):
                leaves[row_of(words[position])] = node
