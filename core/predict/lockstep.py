"""Score binary trees of any size by stepping many (row, tree) pairs in turn, so that their cache misses overlap."""

from typing import NamedTuple

import numpy as np

from core.arrays import Columns, Floats, Integer, Ints, Labels, Outputs, Records, Rows, Words
from core.intrinsics import bits_float, float_bits, prefetch, signed, stay_out_of_line
from core.jit import inlined, kernel, subroutine
from core.model.additive import Additive
from core.model.tree import CATEGORIES, THRESHOLD, Tree
from core.threads import blocks, map_threads

# A row's values become words: a number keeps its order, with zero for an unknown one, and a category is one bit.
# Every step is then the same few instructions: go right if `test & (cell | fill) < cell - wrap`.
NODE = np.dtype(
    [
        ("test", np.uint64),  # a threshold; or a bit for each category that goes left; or a span of `listed`
        ("left", np.uint32),
        ("slot", np.uint16),
        ("fill", np.int8),  # _WHOLE_TEST, _ONE_BIT or _IN_LIST
        ("wrap", np.uint8),  # Taking one off an unknown number wraps it round to the top, and so sends it right.
    ]
)
_WHOLE_TEST, _ONE_BIT, _IN_LIST = -1, 0, 1
_UNKNOWN_BIT = 63
# A leaf is its own left child and reads slot 0, which is always zero, so it needs no test of its own to stay put.
# Its `test` is its value and its `fill` the output; or else `test` is a span of `values`.
_SEVERAL = 127

MOST_FEATURES, MOST_NODES = 0xFFFF, 2**32 - 1
_NUMBER, _FEW_CATEGORIES, _MANY_CATEGORIES = range(3)
_LANES = 128
_STEPS_AT_ONCE = 4  # Looking for leaves costs as much as a step, and a step on a leaf is harmless.
_CELLS_PER_BLOCK = 1 << 19  # Each tree is brought into cache once for this many values.
_CELLS_PER_LINE = 8


class Lanes(NamedTuple):
    """A lane is one row in one tree. Those that still walk are kept at the front of `at` and `origin`."""

    at: Words  # a node
    origin: Words  # where the row's cells start, above a byte for the lane
    leaves: Words  # by lane


class Lockstep(NamedTuple):
    nodes: Records  # of NODE
    roots: Rows
    features: Ints  # that slots 1 and up hold
    forms: Ints  # how each of those becomes a word
    listed: Floats
    value_columns: Labels
    values: Floats

    def add_scores(self, columns: Columns, rows: Rows, scores: Outputs) -> None:
        width = len(self.features) + 1
        step = min(max(_CELLS_PER_BLOCK // width, _LANES), len(rows))
        _add_scores(self, columns, rows, step, np.empty(step * width + 3 * _LANES, np.uint64), scores)


def lay_out_lockstep(forest: Additive, features: Ints, threads: int) -> Lockstep:
    trees = forest.trees
    largest_category = np.full(int(features.max(initial=0)) + 1, -1.0)
    for tree in trees:
        if len(tree.key):
            np.maximum.at(largest_category, np.repeat(tree.feature, np.diff(tree.key_start)), tree.key)
    forms = np.digitize(largest_category, [0, _UNKNOWN_BIT]).astype(np.int32)
    slots = np.zeros(len(forms), np.int32)
    slots[features] = np.arange(1, len(features) + 1)
    counts = [_count_spanned(tree, forms) for tree in trees]
    starts = np.cumsum([(0, 0, 0), *counts], axis=0)
    n_nodes, n_listed, n_values = starts[-1]
    layout = Lockstep(
        np.empty(n_nodes, NODE),
        starts[:-1, 0].astype(np.uint32),
        features,
        forms[features],
        np.empty(n_listed),
        np.empty(n_values, np.uint16),
        np.empty(n_values),
    )

    def fill(indices: range) -> None:
        for index in indices:
            _fill(layout, trees[index], forest.weights[index], slots, forms, *starts[index].tolist())

    map_threads(fill, blocks(len(trees), 8), threads if n_nodes > 100_000 else 1)
    return layout


@inlined
def _ordered(value: float) -> np.uint64:
    bits = float_bits(value + 0.0)
    return np.uint64(-bits if bits < 0 else bits | (-1 << 63))


@inlined
def _is_inline(tree: Tree, leaf: Integer) -> bool:
    first = tree.value_start[leaf]
    return bool(tree.value_start[leaf + 1] == first + 1 and tree.value_column[first] < _SEVERAL)


@kernel
def _count_spanned(tree: Tree, forms: Ints) -> tuple[int, int, int]:
    n_listed, n_values = 0, 0
    for node in range(len(tree.kind)):
        if tree.kind[node] == CATEGORIES and forms[tree.feature[node]] == _MANY_CATEGORIES:
            n_listed += tree.key_start[node + 1] - tree.key_start[node]
        elif tree.kind[node] < THRESHOLD and not _is_inline(tree, node):
            n_values += tree.value_start[node + 1] - tree.value_start[node]
    return len(tree.kind), n_listed, n_values


@kernel
def _fill(
    layout: Lockstep, tree: Tree, weight: float, slots: Ints, forms: Ints, root: int, listed: int, value: int
) -> None:
    for index in range(len(tree.kind)):
        node = layout.nodes[root + index]
        if tree.kind[index] < THRESHOLD:
            node.left, node.slot, node.wrap, first = root + index, 0, 0, tree.value_start[index]
            if _is_inline(tree, index):
                node.test, node.fill = float_bits(weight * tree.value[first]), tree.value_column[first]
                continue
            start = value
            for entry in range(first, tree.value_start[index + 1]):
                layout.value_columns[value], layout.values[value] = tree.value_column[entry], weight * tree.value[entry]
                value += 1
            node.test, node.fill = start << 32 | value, _SEVERAL
            continue
        unknown_branch = tree.unknown_branch[index]
        node.left, node.slot = root + tree.child_start[index], slots[tree.feature[index]]
        if tree.kind[index] == THRESHOLD:
            node.test = _ordered(tree.threshold[index]) - np.uint64(unknown_branch)
            node.fill, node.wrap = _WHOLE_TEST, unknown_branch
            continue
        is_listed, start, mask = forms[tree.feature[index]] == _MANY_CATEGORIES, listed, 0
        for entry in range(tree.key_start[index], tree.key_start[index + 1]):
            if tree.key_branch[entry] != unknown_branch and is_listed:
                layout.listed[listed] = tree.key[entry]
                listed += 1
            elif tree.key_branch[entry] != unknown_branch:
                mask |= 1 << int(tree.key[entry])
        node.test = start << 32 | listed if is_listed else mask if unknown_branch else ~mask
        node.fill, node.wrap = _IN_LIST if is_listed else _ONE_BIT, unknown_branch if is_listed else 0


@kernel
def _add_scores(layout: Lockstep, columns: Columns, rows: Rows, step: int, room: Words, scores: Outputs) -> None:
    width, n_trees, cells = len(layout.features) + 1, len(layout.roots), room[3 * _LANES :]
    lanes = Lanes(room[:_LANES], room[_LANES : 2 * _LANES], room[2 * _LANES : 3 * _LANES])
    hardest = _NUMBER
    for form in layout.forms:
        hardest = max(hardest, form)
    for first_row in range(0, len(rows), max(step, 1)):
        n_rows = min(step, len(rows) - first_row)
        _encode(layout, columns, rows[first_row : first_row + n_rows], cells)
        trees_at_once = max(_LANES // n_rows, 1)
        for first_tree in range(0, n_trees, trees_at_once):
            roots = layout.roots[first_tree : first_tree + trees_at_once]
            for start in range(0, n_rows, _LANES):
                end, lane = min(start + _LANES, n_rows), 0
                for cell in range(start * width, end * width, _CELLS_PER_LINE):
                    prefetch(cells, cell)
                for root in roots:
                    for row in range(start, end):
                        lanes.at[lane], lanes.origin[lane] = root, row * width << 8 | lane
                        lane += 1
                _walk(layout.nodes, layout.listed, hardest, cells, lanes, lane)
                lane = 0
                for _ in roots:
                    for row in range(first_row + start, first_row + end):
                        _add_leaf(layout, lanes.leaves[lane], scores, np.uint64(row))
                        lane += 1


@inlined
def _encode(layout: Lockstep, columns: Columns, rows: Rows, cells: Words) -> None:
    width = len(layout.features) + 1
    for start in range(0, len(rows), _LANES):
        some = rows[start : start + _LANES]
        for position in range(len(some)):
            cells[(start + position) * width] = 0
        for slot in range(1, width):
            column, form = columns[layout.features[slot - 1]], layout.forms[slot - 1]
            for position in range(len(some)):
                value = column[some[position]]
                word = np.uint64(0) if np.isnan(value) else _ordered(value)
                if form == _FEW_CATEGORIES:
                    word = np.uint64(1) << np.uint64(value if value < _UNKNOWN_BIT else _UNKNOWN_BIT)
                cells[np.uint64((start + position) * width + slot)] = word


@subroutine
def _walk(nodes: Records, listed: Floats, hardest: int, cells: Words, lanes: Lanes, n_walking: int) -> None:
    """Take so many lanes to their leaves, in loops that are compiled for the hardest form of feature."""
    stay_out_of_line()
    while n_walking:
        for _ in range(_STEPS_AT_ONCE):
            if hardest == _NUMBER:
                _step(nodes, listed, signed(_NUMBER), cells, lanes, n_walking)
            elif hardest == _FEW_CATEGORIES:
                _step(nodes, listed, signed(_FEW_CATEGORIES), cells, lanes, n_walking)
            else:
                _step(nodes, listed, signed(_MANY_CATEGORIES), cells, lanes, n_walking)
        n_left = np.uint64(0)
        for position in range(n_walking):
            here, origin = lanes.at[position], lanes.origin[position]
            lanes.at[n_left], lanes.origin[n_left], lanes.leaves[origin & np.uint64(0xFF)] = here, origin, here
            n_left += np.uint64(nodes[here].slot > 0)
        n_walking = signed(n_left)


@inlined
def _step(nodes: Records, listed: Floats, hardest: int, cells: Words, lanes: Lanes, n_walking: int) -> None:
    for position in range(n_walking):
        node = nodes[lanes.at[position]]
        cell, test = cells[(lanes.origin[position] >> np.uint64(8)) + np.uint64(node.slot)], node.test
        if hardest != _NUMBER:
            test &= cell | np.uint64(signed(node.fill))
        branch = np.uint64(test < cell - np.uint64(node.wrap))
        if hardest == _MANY_CATEGORIES and (node.fill == _IN_LIST) & (node.slot > 0):
            branch = np.uint64(_is_listed(listed, node.test, cell)) ^ np.uint64(node.wrap)
        lanes.at[position] = child = np.uint64(node.left) + branch
        prefetch(nodes, signed(child))


@inlined
def _is_listed(listed: Floats, span: np.uint64, cell: np.uint64) -> bool:
    start, length = signed(span >> np.uint64(32)), signed(span & np.uint64(0xFFFFFFFF)) - signed(span >> np.uint64(32))
    while length > 1:
        half = length >> 1
        start += half if _ordered(listed[start + half]) <= cell else 0
        length -= half
    return bool(length > 0 and _ordered(listed[start]) == cell)


@inlined
def _add_leaf(layout: Lockstep, leaf: np.uint64, scores: Outputs, row: np.uint64) -> None:
    node = layout.nodes[leaf]
    if node.fill != _SEVERAL:
        scores[row, np.uint8(node.fill)] += bits_float(signed(node.test))
        return
    for entry in range(node.test >> np.uint64(32), node.test & np.uint64(0xFFFFFFFF)):
        scores[row, layout.value_columns[entry]] += layout.values[entry]
